// Evidences in closed form.
//
// The textbook formulas subtract log-gamma terms that dwarf the answer when the counts are huge or
// the prior is nearly a point. Here Z is likelihood x prior / posterior at the posterior mean, each
// written through Poisson log-probabilities, in which the large terms have already cancelled.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/workers.hpp"

namespace occamx::evidence {

struct Exact {
  double log_z;
  double log_likelihood;  ///< At the posterior mode.
  double total;           ///< Of the counts.
};

/// Independent counts, whose mean has a gamma prior. Nothing if one is not a count.
std::optional<Exact> gamma_poisson(std::span<const double> counts, double shape, double rate,
                                   Workers& workers);

/// One sequence of draws. `prior` has one concentration, or one for each count. Writes the chances
/// at the posterior mode to `mode`. Nothing if one of `counts` is not a count.
std::optional<Exact> dirichlet(std::span<const double> counts, std::span<const double> prior,
                               std::span<double> mode, Workers& workers);

/// As `dirichlet`, when the chances are known to be in proportion to `chances`.
std::optional<Exact> fixed_chances(std::span<const double> counts, std::span<const double> chances,
                                   Workers& workers);

struct NormalInverseGamma {
  std::span<const double> mean;
  std::span<const double> root;  ///< The precision's Cholesky factor, or only its diagonal.
  double shape, scale;
};

struct Regression {
  double log_z, log_likelihood;
  double variance;  ///< Its posterior mean.
};

/// Writes the posterior mode of the coefficients and then of the variance to `mode`, and to the
/// square `root` a lower triangle W, with W'W = the coefficients' covariance over the variance.
Regression regress(Matrix<const double> x, std::span<const double> y,
                   const NormalInverseGamma& prior, std::span<double> mode, std::span<double> root,
                   Workers& workers);

}  // namespace occamx::evidence
