#include "kernels/evidence/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/elementwise.hpp"

namespace occamx::evidence {

Values product(std::span<const double> a, std::span<const double> b) {
  Values values(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) values[i] = a[i] * b[i];
  return values;
}

Values normalized(Values log_weights) {
  const double peak = std::ranges::max(log_weights);
  for (double& value : log_weights) value -= peak;
  exp_in_place(log_weights);
  const double scale = 1 / std::reduce(log_weights.begin(), log_weights.end());
  for (double& value : log_weights) value *= scale;
  return log_weights;
}

double effective_size(std::span<const double> weights) { return 1 / dot(weights, weights); }

Values clipped(Values weights) {
  Values sorted = weights;
  const Index positive = std::ranges::count_if(weights, [](double w) { return w > 1e-100; });
  const auto cap = sorted.begin() + static_cast<Index>(std::sqrt(positive) * 0.3);
  std::ranges::nth_element(sorted, cap, std::greater{});
  for (double& weight : weights) weight = std::min(weight, *cap);
  const double total = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= total;
  return weights;
}

void add_logs(std::span<double> totals, std::span<const double> terms, double shift) {
  Values gaps(totals.size());
  for (std::size_t i = 0; i < totals.size(); ++i) {
    gaps[i] = -std::abs(totals[i] - (terms[i] + shift));
    totals[i] = std::max(totals[i], terms[i] + shift);
  }
  exp_in_place(gaps);
  for (double& gap : gaps) gap += 1;
  log_in_place(gaps);
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += gaps[i];
}

Spread spread_of(std::span<const double> values, std::span<const double> weights) {
  const double mean = dot(values, weights);
  double variance = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    variance += weights[i] * (values[i] - mean) * (values[i] - mean);
  }
  return {mean, std::sqrt(variance) + 1e-150};
}

Values columns_of(Matrix<const double> x) {
  Values columns(x.rows * x.cols);
  constexpr Index kTile = 128;  // rows that stay in the cache
  for (Index first = 0; first < x.rows; first += kTile) {
    const Index end = std::min(first + kTile, x.rows);
    for (Index j = 0; j < x.cols; ++j) {
      for (Index row = first; row < end; ++row) columns[j * x.rows + row] = x(row, j);
    }
  }
  return columns;
}

}  // namespace occamx::evidence
