#include "kernels/mixture/em.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/mixture/constraint.hpp"

namespace occamx::mixture {
namespace {

/// Per unit of weight. While steps gain more, a leap could land in another basin.
constexpr double kSlowGain = 2e-3;
constexpr double kLeapGrowth = 4;

/// The squared length of a * x + b * y + c * z, in a metric that no column's unit changes.
double squared_length(double a, const Mixture& x, double b, const Mixture& y, double c,
                      const Mixture& z) {
  const auto squared = [&](Values Mixture::* part, Index i, double unit) {
    const double value = (a * (x.*part)[i] + b * (y.*part)[i] + c * (z.*part)[i]) / unit;
    return std::isfinite(value) ? value * value : 0.0;
  };
  double total = 0;
  for (Index k = 0; k < z.components(); ++k) {
    double own = squared(&Mixture::weights, k, z.weights[k]);
    for (Index j = 0; j < z.dims; ++j) {
      const Index cell = k * z.cells() + z.variance_cell(j);
      own += squared(&Mixture::means, k * z.dims + j, std::sqrt(z.covariances[cell]));
      own += squared(&Mixture::covariances, cell, z.covariances[cell]) / 2;
    }
    total += z.weights[k] * own;
  }
  return total;
}

/// Follows the parabola through three successive moments; a length of 1 gives the third.
Mixture extrapolate(Mixture first, const Mixture& second, const Mixture& third, double length) {
  for (const auto part : kMixtureParts) {
    for (std::size_t i = 0; i < (first.*part).size(); ++i) {
      const double step = (second.*part)[i] - (first.*part)[i];
      const double bend = (third.*part)[i] - (second.*part)[i] - step;
      (first.*part)[i] += length * (2 * step + length * bend);
    }
  }
  return first;
}

class Run {
 public:
  Run(const Points& points, const Options& options, Workers& workers)
      : points_(points), options_(options), workers_(workers) {}

  Fit from(const Mixture& start) {
    const std::optional<Density> density = Density::of(start, &workers_);
    if (!density) return {};
    State state{Constraint(options_.structure, start, workers_), {}, expectation(*density)};
    Fit fit{.status = Status::kUnfinished};
    std::vector<Mixture> trail;  // the moments that the latest slow steps began from
    do {
      if (trail.size() == 2) {
        leap(state, trail[0], trail[1]);
        trail.clear();
        fit.log_likelihood = state.expected.log_likelihood;
        continue;
      }
      if (options_.accelerate && fit.gain < kSlowGain * state.expected.total_weight) {
        trail.push_back(state.expected.moments);
      }
      if (!step(state)) return {};
      fit.gain = state.expected.log_likelihood - fit.log_likelihood;
      fit.log_likelihood = state.expected.log_likelihood;
      fit.status = status(fit, state.expected.total_weight);
    } while (++fit.iterations < options_.max_iter && fit.status == Status::kUnfinished);
    fit.mixture = std::move(state.mixture);
    fit.ambiguity = state.expected.ambiguity;
    return fit;
  }

 private:
  struct State {
    Constraint constraint;
    Mixture mixture;
    Expectation expected;  // under the mixture
  };

  Expectation expectation(const Density& density) const {
    return expect(density, points_, options_.structure.diagonal(), workers_);
  }

  bool step(State& state) const {
    state.mixture = std::move(state.expected.moments);
    regularize(state.mixture, options_);
    if (!state.constraint.impose(state.mixture)) return false;
    const std::optional<Density> density = Density::of(state.mixture, &workers_);
    if (density) state.expected = expectation(*density);
    return density.has_value();
  }

  /// Squared extrapolation, of the moments: a maximisation step then restores the structure.
  void leap(State& state, const Mixture& first, const Mixture& second) {
    const Mixture& third = state.expected.moments;
    const double ratio = squared_length(-1, first, 1, second, 0, third) /
                         squared_length(1, first, -2, second, 1, third);
    const double length = ratio > 1 ? std::min(std::sqrt(ratio), longest_leap_) : 1;
    State landed = state;
    landed.expected.moments = extrapolate(first, second, third, length);
    if (std::ranges::min(landed.expected.moments.weights) >= 0 && step(landed) &&
        landed.expected.log_likelihood >= state.expected.log_likelihood) {
      state = std::move(landed);
      if (length == longest_leap_) longest_leap_ *= kLeapGrowth;
    } else {
      longest_leap_ = std::max(2.0, length / kLeapGrowth);
    }
  }

  Status status(const Fit& fit, double total_weight) const {
    if (std::abs(fit.gain) < options_.tol * total_weight) return Status::kConverged;
    const bool hopeless = fit.log_likelihood + options_.patience * fit.gain < options_.target;
    return hopeless ? Status::kGivenUp : Status::kUnfinished;
  }

  const Points& points_;
  const Options& options_;
  Workers& workers_;
  double longest_leap_ = kLeapGrowth;
};

}  // namespace

void regularize(Mixture& moments, const Options& options) {
  for (Index k = 0; k < moments.components(); ++k) {
    for (Index j = 0; j < std::ssize(options.ridge); ++j) {
      moments.covariance(k)[moments.variance_cell(j)] += options.ridge[j];
    }
  }
}

Fit run_em(const Points& points, const Mixture& start, const Options& options, Workers& workers) {
  return Run(points, options, workers).from(start);
}

}  // namespace occamx::mixture
