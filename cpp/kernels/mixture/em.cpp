#include "kernels/mixture/em.hpp"

#include <cmath>

#include "kernels/mixture/constraint.hpp"

namespace occamx::mixture {
namespace {

void regularize(Mixture& moments, double total_weight, const Options& options) {
  if (options.shrinkage > 0) {
    const Values pooled = moments.pooled_covariance();
    for (Index k = 0; k < moments.components(); ++k) {
      const double pull =
          options.shrinkage / (options.shrinkage + total_weight * moments.weights[k]);
      const std::span<double> covariance = moments.covariance(k);
      for (Index i = 0; i < moments.cells(); ++i)
        covariance[i] += pull * (pooled[i] - covariance[i]);
    }
  }
  for (Index k = 0; k < moments.components(); ++k) {
    for (Index j = 0; j < std::ssize(options.ridge); ++j) {
      moments.covariance(k)[moments.variance_cell(j)] += options.ridge[j];
    }
  }
}

}  // namespace

Fit run_em(const Points& points, const Mixture& start, const Options& options, Workers& workers) {
  const bool diagonal = options.structure.diagonal();
  std::optional<Density> density = Density::of(start);
  if (!density) return {};
  Constraint constraint(options.structure, start);
  Expectation expected = expect(*density, points, diagonal, workers);
  Fit fit{.status = Status::kUnfinished};
  do {
    fit.mixture = std::move(expected.moments);
    regularize(fit.mixture, expected.total_weight, options);
    if (!constraint.impose(fit.mixture) || !(density = Density::of(fit.mixture))) return {};
    expected = expect(*density, points, diagonal, workers);
    const double gain = expected.log_likelihood - fit.log_likelihood;
    if (std::abs(gain) < options.tol * expected.total_weight) fit.status = Status::kConverged;
    fit.log_likelihood = expected.log_likelihood;
  } while (++fit.iterations < options.max_iter && fit.status == Status::kUnfinished);
  return fit;
}

}  // namespace occamx::mixture
