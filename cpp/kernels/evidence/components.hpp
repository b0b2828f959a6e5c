// Making and combining single Gaussians, each held as a mixture of one.
#pragma once

#include "kernels/evidence/weights.hpp"
#include "kernels/mixture/density.hpp"

namespace occamx::evidence {

using mixture::Mixture;

/// The weighted mean and covariance, never singular.
Mixture gaussian_of(const mixture::Points& points, Workers& workers);

/// One Gaussian with the weight, mean and covariance of the listed components together.
Mixture pool_components(const Mixture& fit, std::span<const Index> components);

/// Widens a covariance by just enough that rounding cannot make it singular.
void keep_regular(Mixture& fit, Index k);

void append(Mixture& fit, const Mixture& more);

}  // namespace occamx::evidence
