// A start for a large fit, so good that Newton's method needs only one or two Hessians.
#pragma once

#include "kernels/glm/solver.hpp"

namespace occamx::glm {

/// Fits some of the rows, and goes on from there with gradients alone, steered by that fit's
/// covariance. Returns nothing if the problem is too small to gain, or if the pilot fit fails.
std::vector<double> pilot_start(const Problem& problem, std::span<const Index> columns,
                                double tolerance, Workers& workers);

}  // namespace occamx::glm
