// What the sampler draws from. Everything here lives where the prior is a standard normal.
#pragma once

#include <optional>

#include "kernels/evidence/components.hpp"
#include "kernels/evidence/flow.hpp"
#include "kernels/random.hpp"

namespace occamx::evidence {

/// The prior, or a heavy-tailed cover of a fitted Gaussian mixture.
///
/// The cover turns each component into a Student's t with a wider halo, gives small components more
/// than their share so that they can be learnt, and adds one wide component and the prior, which
/// bounds the weights.
class Proposal {
 public:
  Proposal() = default;
  /// A flow bends one more t, which gets `flow_share` of what is left once the `extras` have
  /// taken the shares that their weights state.
  explicit Proposal(const Mixture& fit, std::optional<Flow> flow = {}, double flow_share = 0,
                    const Mixture& extras = {});

  void draw(Matrix<double> z, Random& random, Workers& workers) const;

  /// The log of its density over the prior's at each row; `log_priors` holds the prior's.
  Values log_ratios(Matrix<const double> z, std::span<const double> log_priors,
                    Workers& workers) const;

 private:
  void write_log_densities(Matrix<const double> z, std::span<double> out, Workers& workers) const;
  void write_flow_log_densities(Matrix<const double> z, std::span<double> out,
                                Workers& workers) const;

  std::optional<Flow> flow_;
  double flow_share_ = 0;
  Mixture factors_;  // holds Cholesky factors in place of covariances
  std::optional<mixture::Density> density_;
  Values root_peaks_;  // each component's height to the power 1 / (dims + 2)
};

}  // namespace occamx::evidence
