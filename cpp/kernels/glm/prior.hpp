// The Gaussian prior that docs/glm.md states, on the solver's parameters.
#pragma once

#include <span>
#include <vector>

#include "kernels/glm/problem.hpp"

namespace occamx::glm {

/// Of log theta and log sigma, and the least for intercepts and thresholds.
inline constexpr double kNuisanceSd = 5;

/// Slopes of standardised columns have sd `scale`; the constants are taken at the means. `factors`
/// lists the first and the past-the-last dummy of each factor. Writes the mean and the row-major
/// precision, and returns the precision's log determinant.
double standard_prior(const Problem& problem, double scale, std::span<const Index> factors,
                      std::span<double> mean, std::span<double> precision);

struct TargetUnits {
  double centre, scale;
  double magnitude;  ///< The largest in y, over the scale.
};

/// Writes the Gaussian target for which the prior is stated: y less any offset, centred if the
/// model has an intercept, with a root mean square of 1. Only the data's target side is read.
TargetUnits standardise_target(const Data& data, std::span<double> out);

}  // namespace occamx::glm
