// The evidence of any likelihood under a standard normal prior, by adaptive importance sampling.
//
// The caller evaluates what `propose` returns and hands it to `observe`, until there is an outcome.
// A mixture follows the posterior as the likelihood's power rises from 0, and on past 1 to look
// into narrow regions such as a funnel's neck. It is then frozen, and fresh draws give the answer.
#pragma once

#include "kernels/evidence/climbers.hpp"
#include "kernels/evidence/estimate.hpp"

namespace occamx::evidence {

struct Settings {
  Index dims;
  Index particles;  ///< The smallest batch. Memory is a fixed multiple of it.
  double tol;
  Index max_calls;
  std::uint64_t seed;
};

enum class Outcome { kRunning, kConverged, kNothingFinite, kUnexplored, kHeavyTail, kImprecise };

class Sampler {
 public:
  explicit Sampler(const Settings& settings);

  /// The points to evaluate next, valid until the next call.
  Matrix<const double> propose(Workers& workers);
  /// Takes the fields of a Batch for the proposed points. Each log-likelihood is finite or -inf.
  void observe(std::span<const double> log_likelihoods, std::span<const double> log_corrections,
               Workers& workers);

  /// Goes on with one more Gaussian, for mass that the caller found, and with only so many
  /// more `calls`. If they are too few, it gives up.
  void cover(std::span<const double> mean, std::span<const double> covariance, Index calls);

  Outcome outcome() const { return outcome_; }
  Index pending() const { return batch_.size(); }
  /// A rough fraction done.
  double progress() const;
  const Estimate& estimate() const { return estimate_; }
  double error() const { return error_; }

 private:
  enum class Stage { kSearching, kTempering, kEstimating };

  void search(Workers& workers);
  void temper(Workers& workers);
  void judge(Workers& workers);
  void start_estimate(Workers& workers);

  double next_power() const;
  bool is_explored() const;
  Values target_weights(const Particles& particles) const;
  void thin(Particles& particles, double fraction);
  void refit(const Mixture& extras, Workers& workers);
  double wanted_size() const;
  double error_from(Workers& workers) const;
  Index capacity() const { return 24 * settings_.particles; }
  Index calls_left() const;

  Settings settings_;
  Random random_;
  Particles particles_;
  Climbers climbers_;
  Mixture fit_;
  Proposal proposal_;
  Batch batch_;
  Estimate estimate_;
  Stage stage_ = Stage::kSearching;
  Outcome outcome_ = Outcome::kRunning;
  double power_ = 0;
  double error_;
  double next_size_;
  Index calls_ = 0;
  Index components_ = 1;
  Index patience_;  // how many draws a frozen proposal gets before it may be refitted
  bool explored_ = false;
  bool proposal_used_ = false;
};

}  // namespace occamx::evidence
