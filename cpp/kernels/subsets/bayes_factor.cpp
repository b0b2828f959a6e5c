#include "kernels/subsets/bayes_factor.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace occamx::subsets {
namespace {

using Kind = SlopePrior::Kind;

constexpr double kLeastUnexplained = 1e-200;  // a perfect fit has an infinite Bayes factor
constexpr double kNegligibleLog = -30;

/// With three rows or fewer the posterior of sigma^2 has no mean; its scale stands in.
double noise_divisor(double rows) { return std::max(rows - 3, 1.0); }

Posterior at_fixed_g(double g, double rows, double unexplained, double size) {
  const double shrinkage = g / (1 + g);
  const double left = unexplained + (1 - unexplained) / (1 + g);
  const double noise = left / noise_divisor(rows);
  return {-0.5 * ((rows - 1) * std::log(left) + size * std::log1p(g)), shrinkage,
          shrinkage * shrinkage, shrinkage * noise, noise};
}

Posterior by_criterion(double penalty, double rows, double unexplained, double size) {
  const double noise = unexplained / std::max(rows - 1 - size, 1.0);
  return {-0.5 * (rows * std::log(unexplained) + size * penalty), 1, 1, noise, noise};
}

double f_statistic(double rows, double unexplained, double size) {
  return (1 - unexplained) / size * (rows - 1 - size) / unexplained;
}

/// Averages over g by the trapezoid rule in t = log g, where the integrand is smooth and has one
/// peak, so the error falls exponentially with the step. `log_density(t, g)` is the prior of t.
template <class LogDensity>
Posterior over_g(LogDensity log_density, double guess, double rows, double unexplained,
                 double size) {
  const double step = 2 * std::numbers::pi / std::sqrt(400 + 45 * (size + 1));
  const auto at = [&](double t) {
    const double g = std::exp(t);
    Posterior point = at_fixed_g(g, rows, unexplained, size);
    point.log_bayes_factor += log_density(t, g);
    return point;
  };

  double summit = std::log(guess);
  double peak = at(summit).log_bayes_factor;
  for (const double stride : {4 * step, -4 * step}) {
    for (double next; (next = at(summit + stride).log_bayes_factor) > peak; summit += stride) {
      peak = next;
    }
  }

  double total = 0;
  Posterior sum{};
  for (const double stride : {step, -step}) {
    for (double t = stride > 0 ? summit : summit + stride;; t += stride) {
      const Posterior point = at(t);
      if (!(point.log_bayes_factor - peak > kNegligibleLog)) break;
      const double weight = std::exp(point.log_bayes_factor - peak);
      total += weight;
      sum.shrinkage += weight * point.shrinkage;
      sum.shrinkage_squared += weight * point.shrinkage_squared;
      sum.spread += weight * point.spread;
      sum.noise += weight * point.noise;
    }
  }
  return {peak + std::log(total * step), sum.shrinkage / total, sum.shrinkage_squared / total,
          sum.spread / total, sum.noise / total};
}

}  // namespace

SlopePrior SlopePrior::named(std::string_view name, double rows, double g) {
  constexpr std::string_view kNames[] = {"fixed",           "hyper-g", "zellner-siow",
                                         "empirical-bayes", "bic",     "aic"};
  const auto found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) throw std::invalid_argument("unknown prior");
  return {static_cast<Kind>(found - kNames), rows, g};
}

Posterior SlopePrior::posterior(double unexplained, double size) const {
  unexplained = std::clamp(unexplained, kLeastUnexplained, 1.0);
  if (kind == Kind::kBic) return by_criterion(std::log(rows), rows, unexplained, size);
  if (kind == Kind::kAic) return by_criterion(2, rows, unexplained, size);
  if (kind == Kind::kFixed) return at_fixed_g(g, rows, unexplained, size);
  if (size == 0) return at_fixed_g(0, rows, 1, 0);

  const double f = f_statistic(rows, unexplained, size);
  if (kind == Kind::kEmpiricalBayes)
    return at_fixed_g(std::max(f - 1, 0.0), rows, unexplained, size);
  if (kind == Kind::kHyperG) {
    const auto log_density = [](double t, double g_value) {
      return t - 1.5 * std::log1p(g_value) - std::numbers::ln2;
    };
    return over_g(log_density, std::max(f, 1.0), rows, unexplained, size);
  }
  const double log_scale = 0.5 * std::log(rows / (2 * std::numbers::pi));
  const auto log_density = [&](double t, double g_value) {
    return log_scale - 0.5 * (t + rows / g_value);
  };
  return over_g(log_density, std::max(f, rows / (size + 1)), rows, unexplained, size);
}

void posteriors(const SlopePrior& prior, std::span<const double> unexplained,
                std::span<const Index> sizes, std::span<Posterior> out) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = prior.posterior(unexplained[i], sizes[i]);
}

}  // namespace occamx::subsets
