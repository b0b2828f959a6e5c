#pragma once

#include <array>

#include "kernels/evidence/weights.hpp"

namespace occamx::evidence {

/// A piecewise linear function on even knots, whose end pieces go on for a while.
struct Profile {
  static constexpr Index kKnots = 9;

  /// Weighted least squares with a light penalty on bends. The weights sum to 1.
  static Profile fit(std::span<const double> x, std::span<const double> y,
                     std::span<const double> weights);

  double operator()(double x) const;

  double start = 0, spacing = 1;
  std::array<double, kKnots> heights = {};
};

}  // namespace occamx::evidence
