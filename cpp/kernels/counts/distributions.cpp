#include "kernels/counts/distributions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "kernels/matrix.hpp"
#include "kernels/stirling.hpp"

namespace occamx::counts {
namespace {

constexpr double kLogRootTwoPi = 0.91893853320467274178;

/// log_poisson(x, x), which is all that is left of log x! once its large terms are taken out.
double log_poisson_peak(double x) {
  // Not lgamma, which writes to a global.
  if (x < 16) return x * std::log(x) - x - std::log(std::tgamma(x + 1));
  return -kLogRootTwoPi - 0.5 * std::log(x) - stirling_tail(x);
}

/// As a ratio of Poisson terms, which stays exact as theta grows.
double log_negative_binomial(double count, double mu, double theta) {
  if (theta == kInfinity) return log_poisson(count, mu);
  if (count == 0) return -theta * std::log1p(mu / theta);
  const double total = theta + count;
  const double ratio = total / (theta + mu);
  return log_poisson(theta, theta * ratio) + log_poisson(count, mu * ratio) -
         log_poisson_peak(total) - std::log1p(count / theta);
}

double log_zero_inflated(double count, double mu, double theta, double pi) {
  const double plain = std::log1p(-pi) + log_negative_binomial(count, mu, theta);
  return count > 0 || pi == 0 ? plain : std::log(pi + std::exp(plain));
}

double log_normal_tail(double z) {
  if (z < 35) return std::log(0.5 * std::erfc(z / std::numbers::sqrt2));
  const double s = 1 / (z * z);
  return -0.5 * z * z - kLogRootTwoPi - std::log(z) + std::log1p(-s * (1 - s * (3 - 15 * s)));
}

double log_discrete_normal(double count, double location, double scale) {
  if (count == 0) return log_normal_tail((location - 0.5) / scale);
  const double z = std::abs(count - location) / scale;
  const double width = 1 / scale;
  if (width * (1 + z) < 5e-3) {  // a difference of tails would cancel
    return std::log(width) - kLogRootTwoPi - 0.5 * z * z + width * width * (z * z - 1) / 24;
  }
  const double inner = log_normal_tail(z - width / 2);
  return inner + std::log(-std::expm1(log_normal_tail(z + width / 2) - inner));
}

/// log(1 + shape * z) / shape, carried on to shape = 0 and past the end of the support.
double reduced(double z, double shape) {
  return shape == 0 ? z : std::log1p(std::max(shape * z, -1.0)) / shape;
}

/// The distribution function is exp(-t), with t = exp(-reduced).
double log_discrete_extreme_value(double count, double location, double scale, double shape) {
  const double lower = (count - location - 0.5) / scale;
  const double t_upper = std::exp(-reduced((count - location + 0.5) / scale, shape));
  const double room = 1 + shape * lower;
  if (count == 0 || t_upper == kInfinity) return -t_upper;
  if (room <= 0) return shape > 0 ? -t_upper : -kInfinity;
  // t_lower - t_upper, from the cell's width, so that narrow cells do not cancel.
  const double log_drop =
      std::log(-std::expm1(-reduced(1 / (scale * room), shape))) - reduced(lower, shape);
  return (log_drop < -40 ? log_drop : std::log(-std::expm1(-std::exp(log_drop)))) - t_upper;
}

/// The chance of each number of goals up to `most`, after the last step.
auto self_affirmation(double p0, double kappa, int most) {
  std::array<double, kSelfAffirmationSteps + 1> chance{}, mass{1.0};
  for (int goals = 0; goals <= most; ++goals, p0 *= kappa) chance[goals] = std::min(p0, 1.0);
  for (int step = 1; step <= kSelfAffirmationSteps; ++step) {
    for (int goals = std::min(step, most); goals > 0; --goals) {
      mass[goals] = mass[goals] * (1 - chance[goals]) + mass[goals - 1] * chance[goals - 1];
    }
    mass[0] *= 1 - chance[0];
  }
  return mass;
}

}  // namespace

double log_poisson(double count, double mean) {
  if (count == 0) return -mean;
  const double excess = (mean - count) / count;
  const double deviance = std::abs(excess) < 0.5
                              ? count * (excess - std::log1p(excess))
                              : mean - count + count * (std::log(count) - std::log(mean));
  return log_poisson_peak(count) - deviance;
}

void log_probabilities(Distribution distribution, const Parameters& parameters,
                       std::span<const double> counts, std::span<double> out) {
  const double a = parameters[0], b = parameters[1], c = parameters[2];
  const auto fill = [&](auto one) { std::ranges::transform(counts, out.begin(), one); };
  switch (distribution) {
    case Distribution::kPoisson:
      return fill([=](double y) { return log_poisson(y, a); });
    case Distribution::kGeometric:
      return fill([=](double y) { return -std::log1p(a) - (y > 0 ? y * std::log1p(1 / a) : 0); });
    case Distribution::kNegativeBinomial:
      return fill([=](double y) { return log_negative_binomial(y, a, b); });
    case Distribution::kZeroInflatedPoisson:
    case Distribution::kZeroInflatedNegativeBinomial:
      return fill([=](double y) { return log_zero_inflated(y, a, b, c); });
    case Distribution::kNormal:
      return fill([=](double y) { return log_discrete_normal(y, a, b); });
    case Distribution::kExtremeValue:
      return fill([=](double y) { return log_discrete_extreme_value(y, a, b, c); });
    case Distribution::kSelfAffirmation:
      const auto possible = [](double y) { return y >= 0 && y <= kSelfAffirmationSteps; };
      int most = 0;
      for (const double y : counts) most = possible(y) ? std::max(most, int(y)) : most;
      const auto mass = self_affirmation(a, b, most);
      return fill([&](double y) { return possible(y) ? std::log(mass[int(y)]) : -kInfinity; });
  }
}

void log_probabilities_of_many(Distribution distribution, const Parameters& parameters,
                               std::span<const double> counts, std::span<double> out,
                               Workers& workers) {
  constexpr std::size_t kBlock = 8192;
  for (std::size_t first = 0; first < counts.size(); first += kBlock) {
    workers.checkpoint();
    const auto block = counts.subspan(first, std::min(kBlock, counts.size() - first));
    // What has to be computed: every count up to the largest small one, and then the rest.
    const double limit = block.size() / 4;
    std::size_t listed = 0;
    const auto is_small = [&](double y) { return y >= 0 && y < limit; };
    for (const double y : block) listed = std::max(listed, is_small(y) ? std::size_t(y) + 1 : 0);
    std::vector<double> logs(listed);
    std::iota(logs.begin(), logs.end(), 0.0);
    std::ranges::remove_copy_if(block, std::back_inserter(logs), is_small);
    log_probabilities(distribution, parameters, logs, logs);
    for (std::size_t i = 0; i < block.size(); ++i) {
      out[first + i] = logs[is_small(block[i]) ? std::size_t(block[i]) : listed++];
    }
  }
}

}  // namespace occamx::counts
