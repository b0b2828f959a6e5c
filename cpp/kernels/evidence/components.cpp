#include "kernels/evidence/components.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/mixture/symmetric.hpp"

namespace occamx::evidence {

Mixture gaussian_of(const mixture::Points& points, Workers& workers) {
  // Sums are taken about the heaviest point, so that an offset costs no digits.
  const Index dims = points.x.cols;
  const double* heaviest =
      &points.x(std::ranges::max_element(points.weights) - points.weights.begin(), 0);
  const Mixture start{dims, {1.0}, Values(heaviest, heaviest + dims), mixture::identity(dims)};
  Mixture fit = expect(mixture::Density::of(start).value(), points, false, workers).moments;
  keep_regular(fit, 0);
  return fit;
}

Mixture pool_components(const Mixture& fit, std::span<const Index> components) {
  const Index dims = fit.dims;
  Mixture pooled{dims, {0.0}, Values(dims), Values(dims * dims)};
  for (const Index k : components) pooled.weights[0] += fit.weights[k];
  for (const Index k : components) {
    const double share = fit.weights[k] / pooled.weights[0];
    for (Index i = 0; i < dims; ++i) pooled.means[i] += share * fit.mean(k)[i];
  }
  for (const Index k : components) {
    const double share = fit.weights[k] / pooled.weights[0];
    for (Index i = 0; i < dims; ++i) {
      for (Index j = 0; j < dims; ++j) {
        const double between =
            (fit.mean(k)[i] - pooled.means[i]) * (fit.mean(k)[j] - pooled.means[j]);
        pooled.covariances[i * dims + j] += share * (fit.covariance(k)[i * dims + j] + between);
      }
    }
  }
  keep_regular(pooled, 0);
  return pooled;
}

void keep_regular(Mixture& fit, Index k) {
  const std::span<double> covariance = fit.covariance(k);
  const auto widen = [&](double share) {
    for (Index i = 0; i < fit.dims; ++i) {
      const double resolution = 1e-15 * (1e-15 + std::abs(fit.mean(k)[i]));
      double& variance = covariance[fit.variance_cell(i)];
      variance += share * variance + resolution * resolution;
    }
  };
  // Only points that differ in their last digits need more than the final margin.
  for (double share = 1e-12; share < 1e30; share *= 100) {
    Values factor(covariance.begin(), covariance.end());
    if (mixture::factorize(factor, fit.dims)) break;
    widen(share);
  }
  widen(4e-12);
}

void append(Mixture& fit, const Mixture& more) {
  fit.weights.insert(fit.weights.end(), more.weights.begin(), more.weights.end());
  fit.means.insert(fit.means.end(), more.means.begin(), more.means.end());
  fit.covariances.insert(fit.covariances.end(), more.covariances.begin(), more.covariances.end());
}

}  // namespace occamx::evidence
