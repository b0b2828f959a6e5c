#include "kernels/counts/fit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/counts/simplex.hpp"

namespace occamx::counts {
namespace {

constexpr Index kValuesPerBlock = 1024;
// A rough sketch of the table finds the right hill, and a fine one its summit.
constexpr Index kRoughGroups = 128;
constexpr Index kFineGroups = 1024;
constexpr double kFineWidth = 0.01;
constexpr int kMaxRestarts = 12;

/// Frequencies are held as shares of the total, so that tolerances do not depend on the weights.
struct Table {
  std::vector<double> values, shares;

  Index size() const { return std::ssize(values); }

  double average(const std::function<double(double)>& f) const {
    double sum = 0;
    for (Index i = 0; i < size(); ++i) sum += shares[i] * f(values[i]);
    return sum;
  }

  double quantile(double share) const {
    Index i = 0;
    while (i + 1 < size() && (share -= shares[i]) > 0) ++i;
    return values[i];
  }

  /// A short table: neighbours merge, but not at either end, and a group spans at most `width`
  /// times its distance from the nearer end.
  Table sketch(Index groups, double width) const {
    Table merged;
    const Index run = ceil_div(size(), groups);
    for (Index first = 0, length; first < size(); first += length) {
      length = std::min({run, 1 + first / 4, 1 + (size() - first) / 5});
      const double room = std::min(values[first] - values.front(), values.back() - values[first]);
      while (values[first + length - 1] - values[first] > width * room) --length;
      double share = 0, moment = 0;
      for (Index i = first; i < first + length; ++i) {
        share += shares[i];
        moment += shares[i] * (values[i] - values[first]);
      }
      merged.values.push_back(values[first] + moment / share);
      merged.shares.push_back(share);
    }
    return merged;
  }
};

/// How to search one distribution's parameters.
struct Search {
  Distribution distribution;
  int dimensions;
  std::function<Parameters(const Point&)> parameters;
  /// A natural step in each coordinate.
  std::function<Point(const Point&)> units = [](const Point&) { return Point{1, 1, 1}; };
};

/// Mirrors a coordinate back into its range, and snaps it to an end that it all but touches.
double fold(double t, double low, double high) {
  t = t < low ? 2 * low - t : t > high ? 2 * high - t : t;
  return t < low + 1e-5 ? low : t > high - 1e-5 ? high : t;
}

class Fitter {
 public:
  Fitter(Table table, Workers& workers)
      : table_(std::move(table)),
        sketch_(table_.sketch(kRoughGroups, 1)),
        fine_(table_.sketch(kFineGroups, kFineWidth)),
        workers_(workers),
        mean_(table_.average([](double y) { return y; })),
        variance_(table_.average([&](double y) { return (y - mean_) * (y - mean_); })),
        positive_share_(table_.average([](double y) { return y > 0; })) {}

  /// With the log-likelihood of one observation, on average.
  Fit fit(Distribution distribution) const {
    switch (distribution) {
      case Distribution::kNegativeBinomial:
        return negative_binomial();
      case Distribution::kZeroInflatedPoisson:
        return at(distribution, zero_inflated(kInfinity));
      case Distribution::kZeroInflatedNegativeBinomial:
        return zero_inflated_negative_binomial();
      case Distribution::kNormal:
      case Distribution::kExtremeValue:
        return location_and_scale(distribution);
      case Distribution::kSelfAffirmation:
        return self_affirmation();
      default:
        return at(distribution, {mean_});
    }
  }

 private:
  double score(const Table& table, Distribution distribution, const Parameters& parameters) const {
    double total = 0, logs[kValuesPerBlock];
    for (Index first = 0; first < table.size(); first += kValuesPerBlock) {
      workers_.checkpoint();
      const std::size_t length = std::min(kValuesPerBlock, table.size() - first);
      log_probabilities(distribution, parameters, {&table.values[first], length}, {logs, length});
      double sum = 0;
      for (std::size_t i = 0; i < length; ++i) sum += table.shares[first + i] * logs[i];
      total += sum;
    }
    return total;
  }

  Fit at(Distribution distribution, const Parameters& parameters) const {
    return {parameters, score(table_, distribution, parameters)};
  }

  /// Whether `a` is higher by more than rounding.
  static bool beats(double a, double b) { return a - b > 2e-14 * (1 + std::abs(a)); }

  Summit climb_on(const Table& table, const Search& search, const Point& start, double step,
                  double resolution) const {
    Point steps = search.units(start);
    for (double& unit : steps) unit *= step;
    const auto height = [&](const Point& point) {
      return score(table, search.distribution, search.parameters(point));
    };
    return climb(height, search.dimensions, start, steps, resolution / step);
  }

  /// Climbs the sketch from every start, and then the fine one from the highest summit.
  Fit maximise(const Search& search, const std::vector<Point>& starts) const {
    Summit best{starts[0], -kInfinity};
    for (const Point& start : starts) {
      const Summit summit = climb_on(sketch_, search, start, 0.3, 1e-3);
      if (summit.height > best.height) best = summit;
    }
    // A simplex can stall, so it starts afresh until that gains nothing.
    bool gained = true;
    for (int restart = 0; gained && restart < kMaxRestarts; ++restart) {
      const Summit summit = climb_on(sketch_, search, best.point, 0.03, 1e-7);
      gained = summit.height - best.height > 1e-11;
      best = summit;
    }
    if (sketch_.size() < fine_.size()) best = climb_on(fine_, search, best.point, 1e-3, 1e-6);
    Fit fit = at(search.distribution, search.parameters(best.point));
    fit.converged = best.converged && !gained;
    return fit;
  }

  /// Its mean is the sample's, and theta is finite just when the variance exceeds the mean.
  Fit negative_binomial() const {
    constexpr auto kKind = Distribution::kNegativeBinomial;
    const Fit poisson = at(kKind, {mean_, kInfinity});
    if (variance_ <= mean_) return poisson;
    const auto parameters = [&](const Point& t) { return Parameters{mean_, std::exp(t[0])}; };
    const double by_moments = mean_ * mean_ / (variance_ - mean_);
    const Fit finite = maximise({kKind, 1, parameters}, {{std::log(by_moments)}, {0}});
    return beats(finite.log_likelihood, poisson.log_likelihood) ? finite : poisson;
  }

  /// The best mu and pi for this theta match the sample's mean and its share of zeros, unless that
  /// would take a negative pi.
  Parameters zero_inflated(double theta) const {
    const auto too_few_zeros = [&](double mu) {
      const double log_zero = theta == kInfinity ? -mu : -theta * std::log1p(mu / theta);
      return -std::expm1(log_zero) * mean_ > positive_share_ * mu * (1 + 1e-14);
    };
    if (!too_few_zeros(mean_)) return {mean_, theta, 0};
    double low = mean_, high = mean_ / positive_share_;
    while (high - low > 1e-15 * high) {
      const double middle = (low + high) / 2;
      (too_few_zeros(middle) ? low : high) = middle;
    }
    return {high, theta, 1 - mean_ / high};
  }

  /// The profile over theta can have several peaks, so each one on a grid is climbed.
  Fit zero_inflated_negative_binomial() const {
    constexpr auto kKind = Distribution::kZeroInflatedNegativeBinomial;
    Fit best = at(kKind, zero_inflated(kInfinity));
    if (mean_ == 0) return best;
    const auto parameters = [&](const Point& t) { return zero_inflated(std::exp(t[0])); };
    std::vector<Point> peaks;
    double previous = -kInfinity;
    bool rising = true;
    const double last = std::log(mean_ / positive_share_) + 8;
    for (double t = std::log(positive_share_) - 5; t < last; t += 0.5) {
      const double height = score(sketch_, kKind, parameters({t}));
      if (rising && height <= previous) peaks.push_back({t - 0.5});
      rising = height > previous;
      previous = height;
    }
    if (rising) peaks.push_back({last});
    for (const Fit& rival : {negative_binomial(), maximise({kKind, 1, parameters}, peaks)}) {
      if (beats(rival.log_likelihood, best.log_likelihood)) best = rival;
    }
    return best;
  }

  Fit location_and_scale(Distribution distribution) const {
    const auto parameters = [](const Point& t) {
      return Parameters{t[0], std::exp(t[1]), fold(t[2], kMinShape, kMaxShape)};
    };
    const auto units = [](const Point& t) { return Point{std::exp(t[1]), 1, 0.5}; };
    const double log_sd = 0.5 * std::log(variance_ + 0.1);
    if (distribution == Distribution::kNormal) {
      return maximise({distribution, 2, parameters, units}, {{mean_, log_sd}});
    }
    const double least = table_.values.front(), most = table_.values.back();
    const double median = table_.quantile(0.5);
    // The last two starts end the support just beyond the data, on either side.
    return maximise({distribution, 3, parameters, units},
                    {{mean_, log_sd, 0},
                     {median, std::log(median - least + 1), 0.8},
                     {median, std::log(most - median + 1), -0.8}});
  }

  Fit self_affirmation() const {
    if (mean_ == 0) return at(Distribution::kSelfAffirmation, {0, 1});
    if (table_.values.back() == 1) {  // nothing follows a first goal
      const double p0 = -std::expm1(std::log1p(-mean_) / kSelfAffirmationSteps);
      return at(Distribution::kSelfAffirmation, {p0, 0});
    }
    const auto parameters = [](const Point& t) {
      return Parameters{std::exp(fold(t[0], -kInfinity, 0)), std::exp(t[1])};
    };
    const auto units = [&](const Point&) { return Point{1, 1 / (1 + mean_)}; };
    const double plain = std::log(mean_ / kSelfAffirmationSteps);
    // Goals that are independent, that breed goals, that run away, and that soon dry up.
    return maximise({Distribution::kSelfAffirmation, 2, parameters, units},
                    {{plain, 0},
                     {plain - 0.5, 1 / (1 + mean_)},
                     {plain - 2, 4 / (1 + mean_)},
                     {plain / 3, plain / (1 + mean_)}});
  }

  Table table_, sketch_, fine_;
  Workers& workers_;
  double mean_, variance_, positive_share_;
};

}  // namespace

std::vector<Fit> fit(std::span<const Distribution> distributions, std::span<const double> values,
                     std::span<const double> frequencies, Workers& workers) {
  double total = 0;
  for (const double frequency : frequencies) total += frequency;
  Table table{{values.begin(), values.end()}, {frequencies.begin(), frequencies.end()}};
  for (double& share : table.shares) share /= total;

  const Fitter fitter(std::move(table), workers);
  std::vector<Fit> fits(distributions.size());
  workers.for_each(std::ssize(fits), 1e4 * fits.size() * values.size(), [&](Index block, int) {
    const Index i = std::ssize(fits) - 1 - block;  // the slow ones are listed last
    fits[i] = fitter.fit(distributions[i]);
    fits[i].log_likelihood *= total;
  });
  return fits;
}

}  // namespace occamx::counts
