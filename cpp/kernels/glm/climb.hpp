// L-BFGS, which nears the peak of a large model with gradients alone.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/glm/solver.hpp"

namespace occamx::glm {

/// Multiplies a gradient, in place, by a guess at the covariance.
using Preconditioner = std::function<void(std::vector<double>&)>;

/// Moves `position` uphill. Returns true once less than `enough` is left to gain, or false as soon
/// as a Hessian looks cheaper than going on.
bool climb(Likelihood& likelihood, std::span<const Index> columns, const Prior& prior,
           const Preconditioner& precondition, double enough, std::vector<double>& position,
           Workers& workers);

}  // namespace occamx::glm
