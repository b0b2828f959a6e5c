#include "kernels/subsets/bayes_factor.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "kernels/elementwise.hpp"

namespace occamx::subsets {
namespace {

using Kind = SlopePrior::Kind;

constexpr double kLeastUnexplained = 1e-200;  // a perfect fit has an infinite Bayes factor
constexpr double kNegligibleLog = -30;

Posterior shrunk(double log_bayes_factor, double shrinkage, double noise) {
  return {log_bayes_factor, shrinkage, shrinkage * shrinkage, shrinkage * noise, noise};
}

/// How a model's posterior depends on g, in either family. `left` is the share of the variation
/// that the shrunken fit leaves: (1 + g unexplained) / (1 + g).
struct Likelihood {
  double unexplained, size;
  /// The log Bayes factor has the terms -rows / 2 log(left) and gain / 2 (1 - left).
  double rows, gain;
  /// E[sigma^2] is the first times `left`, plus the second.
  double noise_scale, known_noise;

  double left(double g) const { return unexplained + (1 - unexplained) / (1 + g); }

  Posterior at(double g, double log_left, double log_1_plus_g) const {
    return shrunk(0.5 * (gain * (1 - left(g)) - rows * log_left - size * log_1_plus_g), g / (1 + g),
                  noise_scale * left(g) + known_noise);
  }

  Posterior at(double g) const { return at(g, std::log(left(g)), std::log1p(g)); }
};

/// Averages over g by the trapezoid rule in t = log g, where the integrand is smooth and has one
/// peak, so the error falls exponentially with the step. `log_density` is the prior of t.
template <class LogDensity>
Posterior over_g(const Likelihood& likelihood, LogDensity log_density, double guess) {
  constexpr int kChunk = 16;
  const double step = 2 * std::numbers::pi / std::sqrt(400 + 45 * (likelihood.size + 1));
  double peak = -HUGE_VAL, total = 0;
  Posterior sum{};
  for (const double stride : {step, -step}) {
    double start = std::log(guess) + std::min(stride, 0.0);
    for (bool done = false; !done; start += kChunk * stride) {
      double g[kChunk], logs[2 * kChunk], weights[kChunk];
      for (int i = 0; i < kChunk; ++i) g[i] = start + i * stride;
      exp_in_place(g);
      for (int i = 0; i < kChunk; ++i) logs[i] = likelihood.left(g[i]), logs[kChunk + i] = 1 + g[i];
      log_in_place(logs);
      for (int i = 0; i < kChunk; ++i) {
        weights[i] = likelihood.at(g[i], logs[i], logs[kChunk + i]).log_bayes_factor +
                     log_density(start + i * stride, g[i], logs[kChunk + i]);
      }
      const double new_peak = std::max(peak, *std::ranges::max_element(weights));
      const double kept = new_peak > peak ? std::exp(peak - new_peak) : 1;
      peak = new_peak;
      done = !(weights[kChunk - 1] - peak > kNegligibleLog);
      for (double& weight : weights) weight -= peak;
      exp_in_place(weights);
      for (double* part :
           {&total, &sum.shrinkage, &sum.shrinkage_squared, &sum.spread, &sum.noise}) {
        *part *= kept;
      }
      for (int i = 0; i < kChunk; ++i) {
        const Posterior point = likelihood.at(g[i], 0, 0);
        total += weights[i];
        sum.shrinkage += weights[i] * point.shrinkage;
        sum.shrinkage_squared += weights[i] * point.shrinkage_squared;
        sum.spread += weights[i] * point.spread;
        sum.noise += weights[i] * point.noise;
      }
    }
  }
  return {peak + std::log(total * step), sum.shrinkage / total, sum.shrinkage_squared / total,
          sum.spread / total, sum.noise / total};
}

/// `f` is the model's F statistic, which is NaN for the constant model. It is infinite where a
/// bound asks about no slopes, with a fit that only more slopes could give.
Posterior under_rule(const SlopePrior& prior, const Likelihood& likelihood, double f) {
  if (prior.kind == Kind::kFixed) return likelihood.at(prior.g);
  if (std::isnan(f)) return likelihood.at(0);
  if (prior.kind == Kind::kEmpiricalBayes) {
    return likelihood.at(std::clamp(f - 1, 0.0, 1 / kLeastUnexplained));
  }
  if (std::isinf(f)) f = prior.rows;
  if (prior.kind == Kind::kHyperG) {
    const auto log_density = [](double t, double, double log_1_plus_g) {
      return t - 1.5 * log_1_plus_g - std::numbers::ln2;
    };
    return over_g(likelihood, log_density, std::max(f, 1.0));
  }
  const double rows = prior.rows;
  const double log_scale = 0.5 * std::log(rows / (2 * std::numbers::pi));
  const auto log_density = [&](double t, double g, double) {
    return log_scale - 0.5 * (t + rows / g);
  };
  return over_g(likelihood, log_density, std::max(f, rows / (likelihood.size + 1)));
}

bool is_criterion(Kind kind) { return kind == Kind::kBic || kind == Kind::kAic; }

Posterior by_criterion(const SlopePrior& prior, double gain, double size, double noise) {
  const double penalty = prior.kind == Kind::kBic ? std::log(prior.rows) : 2;
  return shrunk(0.5 * (gain - size * penalty), 1, noise);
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
  const double share = std::clamp(unexplained, kLeastUnexplained, 1.0);
  const double residual_rows = rows - 1 - size;
  if (is_criterion(kind)) {
    return by_criterion(*this, -rows * std::log(share), size, share / std::max(residual_rows, 1.0));
  }
  const Likelihood likelihood{share, size, rows - 1, 0, 1 / noise_divisor(), 0};
  return under_rule(*this, likelihood, (1 - share) / size * residual_rows / share);
}

Posterior SlopePrior::posterior_from_deviance(double gain, double size) const {
  if (is_criterion(kind)) return by_criterion(*this, gain, size, 1);
  return under_rule(*this, {0, size, 0, gain, 0, 1}, gain / size);
}

}  // namespace occamx::subsets
