// The evaluated points that still matter, weighted as if drawn from all the proposals together.
#pragma once

#include <deque>

#include "kernels/evidence/proposal.hpp"

namespace occamx::evidence {

/// Points and what is known of them.
struct Batch {
  Index dims = 0;
  Values points = {};  ///< rows x dims
  Values log_likelihoods = {};
  Values log_corrections = {};  ///< The true prior's density over the standard normal's.

  Index size() const { return std::ssize(log_likelihoods); }
  Matrix<const double> z() const {
    return Matrix<const double>::row_major(points.data(), size(), dims);
  }
  void resize(Index rows);
  void push_row(const Batch& source, Index source_row);
  void copy_row(Index row, const Batch& source, Index source_row);
};

/// A point in a region that the proposals neglect keeps a large weight until one of them covers
/// it, so a mode that was hit once is not lost.
class Particles {
 public:
  explicit Particles(Index dims) : kept_{dims} {}

  /// Takes draws of `proposal`, which may be the last one `again`. Returns their log-weights under
  /// that proposal alone.
  Values add(const Batch& batch, const Proposal& proposal, bool again, Workers& workers);

  Index size() const { return kept_.size(); }
  Matrix<const double> z() const { return kept_.z(); }
  std::span<const double> log_likelihoods() const { return kept_.log_likelihoods; }

  /// For the prior times the likelihood to the power `beta`. They sum to 1.
  Values weights(double beta) const;

  /// At each point, the density that `weights` stand for over the proposal's.
  Values shortfalls(const Values& weights, const Proposal& proposal, Workers& workers) const;

  /// Russian roulette: a point lighter than `floor` is dropped or raised to it, without bias.
  void thin(const Values& weights, double floor, Random& random);

 private:
  struct Source {
    Proposal proposal;
    double draws;
  };

  Batch kept_;
  Values log_priors_;
  Values log_coverages_;  // the sum over the sources of draws x density, over the prior's density
  Values log_copies_;     // how many thinned points each stands for
  std::deque<Source> sources_;
};

}  // namespace occamx::evidence
