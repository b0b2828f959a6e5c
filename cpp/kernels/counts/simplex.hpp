// Nelder and Mead's search, for likelihoods that have kinks and regions of -inf.
#pragma once

#include <array>
#include <functional>

namespace occamx::counts {

using Point = std::array<double, 3>;

struct Summit {
  Point point{};
  double height = 0;
  bool converged = true;
};

/// Climbs in the first `dimensions` coordinates from a simplex with edges `steps`, until it has
/// shrunk to `tolerance` times that size. NaN counts as -inf.
Summit climb(const std::function<double(const Point&)>& height, int dimensions, const Point& start,
             const Point& steps, double tolerance);

}  // namespace occamx::counts
