// Distributions on the integers from 0 up.
#pragma once

#include <array>
#include <span>

#include "kernels/workers.hpp"

namespace occamx::counts {

/// The comments give the parameters in order.
enum class Distribution {
  kPoisson,                       // mu
  kGeometric,                     // mu
  kNegativeBinomial,              // mu, theta
  kZeroInflatedPoisson,           // mu, theta (infinite), pi
  kZeroInflatedNegativeBinomial,  // mu, theta, pi
  kNormal,                        // location, scale
  kExtremeValue,                  // location, scale, shape
  kSelfAffirmation,               // p0, kappa
};

using Parameters = std::array<double, 3>;

inline constexpr int kSelfAffirmationSteps = 90;

/// log(mean^count exp(-mean) / count!) for any real count >= 0, without cancellation at huge ones.
double log_poisson(double count, double mean);

/// Writes the log probability of each count to `out`. Sizes must match.
void log_probabilities(Distribution distribution, const Parameters& parameters,
                       std::span<const double> counts, std::span<double> out);

/// The same for very many whole counts. The small ones are looked up in a table.
void log_probabilities_of_many(Distribution distribution, const Parameters& parameters,
                               std::span<const double> counts, std::span<double> out,
                               Workers& workers);

}  // namespace occamx::counts
