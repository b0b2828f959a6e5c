// One Markov chain over models.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "kernels/random.hpp"
#include "kernels/subsets/family.hpp"
#include "kernels/subsets/links.hpp"
#include "kernels/subsets/valleys.hpp"

namespace occamx::subsets {

/// What a stretch of sweeps saw of one term, summed.
struct TermTally {
  /// Each update counts as the term's period over the boost, here and in `conditional` and
  /// `inside`.
  double weight = 0;
  /// Its probability given the other terms.
  double conditional = 0;
  /// The expected change in its indicator at its own updates, which has mean zero.
  double drift = 0;
  /// The expected number of its changes at those updates.
  double turnover = 0;
  /// The indicator itself.
  double inside = 0;
};

/// When a chain tries which change. A term's period is a power of two: it is offered a change once
/// in that many sweeps, so that little work goes to the terms that are all but settled.
class Schedule {
 public:
  static constexpr int kCycle = 32;

  /// A link gets frequent turns only if one of its terms is `sticky`: slow to change alone.
  Schedule(const Links& links, std::vector<int> periods, const std::vector<bool>& sticky);

  struct Round {
    std::vector<int> terms;
    Links links;
  };

  const Round& round(Index sweep) const { return rounds_[sweep % kCycle]; }
  int period(int term) const { return periods_[term]; }

 private:
  std::vector<int> periods_;
  std::array<Round, kCycle> rounds_;
};

/// Aligned, as Cursor is, so that chains on different threads write to different cache lines.
class alignas(128) Chain {
 public:
  Chain(const Family& family, const Space& space, Random random, Workers& workers);

  /// Adds up to `count` terms at random, as far as the constraints allow.
  void scatter(int count);
  /// Makes single changes while any raises the weight.
  void climb();
  /// Offers a change to each term that is due, then tries swaps.
  void sweep(const Schedule& schedule, std::span<TermTally> tallies);
  /// From now on, samples as if each model's weight were times the entry for its number of terms.
  void boost(std::vector<double> boosts);
  /// The log of the factor by which these changes would multiply the weight.
  double log_ratio(std::span<const int> flips);

  /// In rising order.
  std::vector<int> model() const;
  double log_weight() const { return log_bayes_factor_ + space_.log_prior(model()); }
  /// What the current model counts for, which undoes its boost.
  double discount() const { return discounts_[model_.size()]; }
  /// By number of terms, and one beyond the most.
  std::span<const Flow> flows() const { return flows_; }
  double work() const { return cursor_->work; }

 private:
  double log_prior_ratio(std::span<const int> flips);
  bool breaks_heredity(std::span<const int> flips);
  void propose(std::span<const int> flips);
  /// Takes the changes last given to log_ratio.
  void accept(std::span<const int> flips);

  const Space& space_;
  std::unique_ptr<Cursor> cursor_;
  Random random_;
  std::vector<int> inside_;
  std::vector<int> model_, places_;  // in no order, and where in it each term is
  std::vector<Flow> flows_;
  std::vector<double> boosts_, discounts_;
  Index sweeps_ = 0;
  int size_;
  bool has_heredity_;
  double log_bayes_factor_, proposed_ = 0;
};

}  // namespace occamx::subsets
