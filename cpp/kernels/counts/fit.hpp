// Maximum-likelihood fits of count distributions to a table of frequencies.
#pragma once

#include <span>
#include <vector>

#include "kernels/counts/distributions.hpp"
#include "kernels/workers.hpp"

namespace occamx::counts {

/// The range of the extreme value's shape. Below -1 its density would have a pole.
inline constexpr double kMinShape = -1;
inline constexpr double kMaxShape = 5;

/// A parameter whose best value is on the boundary of its range is exactly there.
struct Fit {
  Parameters parameters{};
  double log_likelihood = 0;
  bool converged = true;
};

/// `values` are distinct counts in rising order, at least one, and each frequency is positive.
std::vector<Fit> fit(std::span<const Distribution> distributions, std::span<const double> values,
                     std::span<const double> frequencies, Workers& workers);

}  // namespace occamx::counts
