#include "kernels/knn/screen.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <vector>

namespace occamx::knn {
namespace {

constexpr Index kSampleSize = 31;
constexpr int kTypicalExponent = 20;  // leaves room above for outliers, and below for fine columns
constexpr Index kTilesPerTask = 16;

double median(std::vector<double>& values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// One observed value from each stretch of the column that has any.
void sample_column(Matrix<const double> donors, Index column, std::vector<double>& sample) {
  sample.clear();
  const Index stretch = ceil_div(donors.rows, kSampleSize);
  for (Index start = 0; start < donors.rows; start += stretch) {
    const Index stop = std::min(donors.rows, start + stretch);
    Index row = start;
    while (row < stop && std::isnan(donors(row, column))) ++row;
    if (row < stop) sample.push_back(donors(row, column));
  }
}

/// Medians, because one wild value would drag a mean away and blur the whole column.
double locate(Matrix<const double> donors, std::span<const double> factors,
              std::span<double> centres) {
  double widest = 0;
  std::vector<double> sample;
  for (Index column = 0; column < donors.cols; ++column) {
    sample_column(donors, column, sample);
    centres[column] = median(sample);
    for (double& value : sample) value = std::abs(value - centres[column]);
    std::erase(sample, 0.0);
    widest = std::max(widest, median(sample) * factors[column]);
  }
  if (widest == 0) return 1;
  return std::ldexp(1.0, kTypicalExponent - std::clamp(std::ilogb(widest), -1000, 1000));
}

}  // namespace

TileOrder::TileOrder(Index rows)
    : tiles_(ceil_div(rows, kTileRows)), stride_(static_cast<Index>(tiles_ / std::numbers::phi)) {
  while (std::gcd(stride_, tiles_) != 1) ++stride_;
}

double build_screen(Matrix<const double> donors, std::span<const double> factors,
                    std::span<double> centres, std::span<float> tiles, Workers& workers) {
  const double zoom = locate(donors, factors, centres);
  const TileOrder order(donors.rows);
  const auto pack = [&](Index tile) {
    const Index first = order.first_row(tile), rows = std::min(kTileRows, donors.rows - first);
    float* lanes = &tiles[tile * tile_size(donors.cols)];
    float counts[kTileRows] = {};
    for (Index column = 0; column < donors.cols; ++column, lanes += kTileRows) {
      const double centre = centres[column], factor = factors[column] * zoom;
      for (Index row = 0; row < rows; ++row) {
        lanes[row] = screened(donors(first + row, column), centre, factor);
      }
      std::fill(lanes + rows, lanes + kTileRows, std::numeric_limits<float>::quiet_NaN());
      for (Index row = 0; row < kTileRows; ++row) counts[row] += !std::isnan(lanes[row]);
    }
    std::ranges::copy(counts, lanes);
  };
  workers.for_each(ceil_div(order.tiles(), kTilesPerTask), tiles.size(), [&](Index task, int) {
    const Index stop = std::min(order.tiles(), (task + 1) * kTilesPerTask);
    for (Index tile = task * kTilesPerTask; tile < stop; ++tile) pack(tile);
  });
  return zoom;
}

}  // namespace occamx::knn
