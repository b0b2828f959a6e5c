#include "kernels/glm/count_table.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/matrix.hpp"
#include "kernels/stirling.hpp"

namespace occamx::glm {
namespace {

/// Factors taken one by one; past them, Stirling's series is exact to rounding.
constexpr Index kDirectFactors = 32;

/// What is left of log gamma, digamma and trigamma after their leading terms.
Curve stirling_tails(double x) {
  const double r = 1 / x, r2 = r * r;
  return {stirling_tail(x), -r / 2 - r2 * (1. / 12 - r2 * (1. / 120 - r2 / 252)),
          r2 / 2 + r2 * r * (1. / 6 - r2 * (1. / 30 - r2 / 42))};
}

/// The sum of log1p(j / theta) over kDirectFactors <= j < count, added to `start`.
Curve extend(const Curve& start, double count, double theta) {
  const double gap = count - kDirectFactors, low = theta + kDirectFactors, high = theta + count;
  const Curve from = stirling_tails(low), to = stirling_tails(high);
  const double log_ratio = std::log1p(gap / low);
  const double log_gammas = (low - 0.5) * log_ratio + to.value - from.value;
  const double digammas = theta * (log_ratio + to.slope - from.slope);
  const double trigammas = theta * theta * (to.bend - from.bend - gap / (low * high));
  return {start.value + log_gammas + gap * (std::log1p(count / theta) - 1),
          start.slope + digammas - gap, start.bend + digammas + trigammas};
}

}  // namespace

CountTable::CountTable(std::span<const double> counts, std::span<const double> weights) {
  std::vector<double> histogram;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const double weight = weights.empty() ? 1 : weights[i];
    if (counts[i] > counts.size()) {
      entries_.push_back({counts[i], weight});
      continue;
    }
    const std::size_t bin = static_cast<Index>(counts[i]);
    if (bin >= histogram.size()) histogram.resize(bin + 1);
    histogram[bin] += weight;
  }
  for (std::size_t bin = 1; bin < histogram.size(); ++bin) {
    if (histogram[bin] > 0) entries_.push_back({static_cast<double>(bin), histogram[bin]});
  }
  for (const auto& [count, weight] : entries_) {
    total_ += weight * count;
    largest_ = std::max(largest_, count);
  }
  log_factorials_ = log_rising(1).value;
}

Curve CountTable::log_rising(double theta) const {
  Curve direct[kDirectFactors + 1];
  for (Index j = 1; j < kDirectFactors && j < largest_; ++j) {
    const double share = j / (theta + j);
    direct[j + 1] = {direct[j].value + std::log1p(j / theta), direct[j].slope - share,
                     direct[j].bend + share * (1 - share)};
  }
  Curve total;
  for (const auto& [count, weight] : entries_) {
    const Curve term = count <= kDirectFactors ? direct[static_cast<Index>(count)]
                                               : extend(direct[kDirectFactors], count, theta);
    total.value += weight * term.value;
    total.slope += weight * term.slope;
    total.bend += weight * term.bend;
  }
  return total;
}

double CountTable::saturated(double theta) const {
  const bool poisson = std::isinf(theta);
  double total = (poisson ? 0 : log_rising(theta).value) - log_factorials_;
  for (const auto& [count, weight] : entries_) {
    const double spent = poisson ? count : (count + theta) * std::log1p(count / theta);
    total += weight * (count * std::log(count) - spent);
  }
  return total;
}

}  // namespace occamx::glm
