// Every pass over the rows: a mixture's density, and the expectation step of EM.
#pragma once

#include <optional>

#include "kernels/mixture/model.hpp"
#include "kernels/workers.hpp"

namespace occamx::mixture {

/// A mixture, factorised for evaluation.
struct Density {
  /// Nothing if a covariance is singular. Give `workers` if it may be large enough to delay Ctrl-C.
  static std::optional<Density> of(const Mixture& mixture, Workers* workers = nullptr);

  Index dims, components;
  bool diagonal;
  Values origin;            ///< Subtracted from every row, so that an offset costs no digits.
  Values centres;           ///< The means, from the origin.
  Values whiteners;         ///< The inverses of the covariances' lower Cholesky factors.
  Values whitened_centres;  ///< Each whitener times its centre.
  Values log_determinants;  ///< Of the covariances.
  Values log_peaks;         ///< log(weight * density at the mean)
};

/// Writes each row's squared Mahalanobis distance from each component: rows x components.
void squared_distances(const Density& density, Matrix<const double> x, Matrix<double> out,
                       Workers& workers);

/// What `score` writes for each row. Leave empty whatever is not wanted.
struct Scores {
  std::span<double> log_densities = {};
  std::span<Index> labels = {};    ///< The likeliest component.
  Matrix<double> posteriors = {};  ///< rows x components
};

void score(const Density& density, Matrix<const double> x, const Scores& out, Workers& workers);

struct Expectation {
  double log_likelihood = 0;
  double total_weight = 0;
  double ambiguity = 0;  ///< Minus the sum of the logs of each row's largest posterior.
  /// Each component's share, mean and covariance of the rows, weighted by their posteriors.
  Mixture moments;
};

/// With `diagonal`, the moments hold only variances.
Expectation expect(const Density& density, const Points& points, bool diagonal, Workers& workers);

}  // namespace occamx::mixture
