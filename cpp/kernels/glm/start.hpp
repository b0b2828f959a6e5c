// A start so near the peak that a large fit needs only the Hessian that gives its errors.
#pragma once

#include "kernels/glm/solver.hpp"

namespace occamx::glm {

/// Empty if the problem is too small to gain from one, or if no peak is in sight.
std::vector<double> find_start(const Problem& problem, std::span<const Index> columns,
                               const Settings& settings, Workers& workers);

}  // namespace occamx::glm
