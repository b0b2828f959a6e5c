// Plain importance sampling from one fixed proposal: the only source of the reported evidence.
#pragma once

#include "kernels/evidence/particles.hpp"

namespace occamx::evidence {

/// Summarises any number of weighted draws in constant memory.
class Estimate {
 public:
  explicit Estimate(Index dims);

  void add(const Batch& batch, const Values& log_weights, Random& random);

  Index count() const { return count_; }
  double log_z() const;

  /// An upper confidence limit for the variance of the weights, relative to their mean.
  double relative_variance() const;

  /// Hill's estimate of how heavy the weights' tail is: moments below its inverse are finite.
  double tail_index() const;

  /// Equally weighted draws from the posterior, in random order.
  const Batch& draws() const { return draws_; }

 private:
  void resample(const Batch& batch, const Values& log_weights, double share, Random& random);

  Index count_ = 0;
  Values log_sums_;  // of the first, second and fourth powers of the weights
  Values largest_;   // log-weights, in descending order
  Batch draws_;
};

}  // namespace occamx::evidence
