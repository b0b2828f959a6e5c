#include "kernels/mixture/sample.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/mixture/density.hpp"

namespace occamx::mixture {
namespace {

struct Draw {
  Index row;
  double weight;
};

std::vector<Draw> every_row(const Points& points) {
  std::vector<Draw> draws;
  for (Index row = 0; row < points.x.rows; ++row) {
    if (points.weight(row) > 0) draws.push_back({row, points.weight(row)});
  }
  return draws;
}

/// One row from each of `count` equal slices of the odds. Their weights sum to about `count`.
std::vector<Draw> some_rows(const Points& points, Index count, const Mixture& metric,
                            Random& random, Workers& workers) {
  const Index rows = points.x.rows;
  Values odds(rows);
  squared_distances(*Density::of(metric), points.x, Matrix<double>::col_major(odds.data(), rows, 1),
                    workers);
  double total = 0;
  for (Index row = 0; row < rows; ++row) {
    odds[row] = 2 + odds[row] / metric.dims;
    total += points.weight(row) * odds[row];
  }
  const double mean_odds = total / points.total_weight();
  std::vector<Draw> draws;
  double passed = 0;
  for (Index slice = 0, row = -1; slice < count; ++slice) {
    const double position = total * (slice + random.uniform()) / count;
    while (passed < position && row + 1 < rows) ++row, passed += points.weight(row) * odds[row];
    draws.push_back({row, mean_odds / odds[row]});
  }
  return draws;
}

}  // namespace

Sample::Sample(const Points& points, Index limit, const Mixture& metric, Random random,
               Workers& workers)
    : dims_(points.x.cols),
      complete_(points.x.rows - std::ranges::count(points.weights, 0.0) <= limit) {
  std::vector<Draw> draws =
      complete_ ? every_row(points) : some_rows(points, limit, metric, random, workers);
  const auto before = [&](const Draw& a, const Draw& b) {
    Index j = 0;
    while (j + 1 < dims_ && points.x(a.row, j) == points.x(b.row, j)) ++j;
    return points.x(a.row, j) < points.x(b.row, j);
  };
  std::ranges::sort(draws, before);
  std::vector<Index> distinct;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    if (i == 0 || before(draws[i - 1], draws[i])) {
      distinct.push_back(draws[i].row);
      weights_.push_back(0);
    }
    weights_.back() += draws[i].weight;
  }
  for (Index j = 0; j < dims_; ++j) {
    for (const Index row : distinct) values_.push_back(points.x(row, j));
  }
}

Values column_ranges(const Points& points, Workers& workers) {
  constexpr Index kRowsPerCheckpoint = 1024;
  const Matrix<const double> x = points.x;
  Values lowest(x.cols, HUGE_VAL), highest(x.cols, -HUGE_VAL);
  for (Index row = 0; row < x.rows; ++row) {
    if (row % kRowsPerCheckpoint == 0) workers.checkpoint();
    if (points.weight(row) == 0) continue;
    for (Index j = 0; j < x.cols; ++j) {
      lowest[j] = std::min(lowest[j], x(row, j));
      highest[j] = std::max(highest[j], x(row, j));
    }
  }
  for (Index j = 0; j < x.cols; ++j) highest[j] -= lowest[j];
  return highest;
}

}  // namespace occamx::mixture
