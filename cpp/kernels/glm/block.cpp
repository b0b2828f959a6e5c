#include "kernels/glm/block.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "kernels/elementwise.hpp"

namespace occamx::glm {
namespace {

using simd::Doubles;

/// Columns on each side of a tile of the Gram matrix: nine sums, with their operands, fill the
/// registers.
constexpr int kTile = 3;
/// Independent sums, which hide the latency of an addition.
constexpr int kChains = 4;

double dot(const double* left, const double* right, Index rows) {
  Doubles sums[kChains] = {};
  for (Index i = 0; i < rows; i += kChains * kLanes) {
    for (int k = 0; k < kChains; ++k) {
      sums[k] += simd::load(left + i + k * kLanes) * simd::load(right + i + k * kLanes);
    }
  }
  return simd::sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

/// Adds a tile's first `height` rows to `out`. One on the diagonal has only its lower triangle,
/// and fills `weighted` for the tiles to its left.
template <bool kDiagonal>
void add_tile(const Strip* columns, const double* curvature, Strip* weighted, Index rows,
              Index height, double* out, Index stride) {
  Doubles sums[kTile][kTile] = {};
  for (Index i = 0; i < rows; i += kLanes) {
    Doubles z[kTile];
    for (int b = 0; b < kTile; ++b) z[b] = simd::load(columns[b].values + i);
    for (int a = 0; a < kTile; ++a) {
      const Doubles left =
          kDiagonal ? z[a] * simd::load(curvature + i) : simd::load(weighted[a].values + i);
      if (kDiagonal) simd::store(weighted[a].values + i, left);
      for (int b = 0; b < (kDiagonal ? a + 1 : kTile); ++b) sums[a][b] += left * z[b];
    }
  }
#pragma GCC unroll 3
  for (int a = 0; a < kTile; ++a) {
    if (a >= height) return;
    for (int b = 0; b < (kDiagonal ? a + 1 : kTile); ++b) {
      out[a * stride + b] += simd::sum(sums[a][b]);
    }
  }
}

void copy_column(const double* source, Index stride, Index count, double centre, double factor,
                 double* target) {
  if (stride == 1) {
    for (Index i = 0; i < count; ++i) target[i] = (source[i] - centre) * factor;
  } else {
    for (Index i = 0; i < count; ++i) target[i] = (source[i * stride] - centre) * factor;
  }
}

}  // namespace

void Block::load(const Problem& problem, std::span<const Index> columns, Index first) {
  const Data& data = problem.data();
  const Index count = std::min(kBlockRows, data.x.rows - first);
  const Index slopes = std::ssize(columns);
  rows_ = ceil_div(count, kRowPadding) * kRowPadding;
  width_ = problem.width(slopes);
  unit_weights_ = data.weights.empty() && count == rows_;
  // The last tile may read strips past the width; what it makes of them is never stored.
  if (std::ssize(columns_) < width_ + kTile) columns_.resize(width_ + kTile);
  offsets_.resize(data.offset.cols);
  inverse_scales_.resize(slopes);
  for (Index j = 0; j < slopes; ++j) {
    const ColumnUnits& units = problem.units()[columns[j]];
    inverse_scales_[j] = units.reach > 0 ? 1 / units.scale : 0;
  }

  // Row-major data is read a few whole rows at a time, so that memory streams in order.
  constexpr Index kRun = 8;
  const bool by_rows = std::abs(data.x.row_stride) > std::abs(data.x.col_stride);
  const Index in_runs = by_rows ? count / kRun * kRun : 0;
  const auto copy_rows = [&](Index start, Index length) {
    for (Index j = 0; j < slopes; ++j) {
      copy_column(&data.x(first + start, columns[j]), data.x.row_stride, length,
                  problem.units()[columns[j]].centre, inverse_scales_[j],
                  columns_[j + data.intercept].values + start);
    }
  };
  for (Index start = 0; start < in_runs; start += kRun) copy_rows(start, kRun);
  if (in_runs < count) copy_rows(in_runs, count - in_runs);

  if (data.intercept) std::fill_n(columns_[0].values, count, 1.0);
  std::copy_n(&data.y[first], count, y_.values);
  if (data.weights.empty()) {
    std::fill_n(weights_.values, count, 1.0);
  } else {
    std::copy_n(&data.weights[first], count, weights_.values);
  }
  for (Index k = 0; k < data.offset.cols; ++k) {
    copy_column(&data.offset(first, k), data.offset.row_stride, count, 0, 1, offsets_[k]);
  }

  if (count == rows_) return;
  const auto pad = [&](Strip& strip) { std::fill(strip.values + count, strip.values + rows_, 0); };
  std::for_each_n(columns_.begin(), width_, pad);
  std::ranges::for_each(offsets_, pad);
  pad(y_);
  pad(weights_);
}

void Block::predict(const double* coefficients, Index k, double* eta) const {
  constexpr int kVectors = 8;
  static_assert(kRowPadding % (kVectors * kLanes) == 0);
  for (Index i = 0; i < rows_; i += kVectors * kLanes) {
    Doubles sums[kVectors] = {};
    for (int v = 0; v < kVectors && !offsets_.empty(); ++v) {
      sums[v] = simd::load(offsets_[k].values + i + v * kLanes);
    }
    for (Index j = 0; j < width_; ++j) {
      for (int v = 0; v < kVectors; ++v) {
        sums[v] += coefficients[j] * simd::load(column(j) + i + v * kLanes);
      }
    }
    for (int v = 0; v < kVectors; ++v) simd::store(eta + i + v * kLanes, sums[v]);
  }
}

void Block::add_products(const double* values, double* out) const {
  for (Index j = 0; j < width_; ++j) out[j] += dot(column(j), values, rows_);
}

void Block::add_gram(const double* curvature, double* out, Index stride) const {
  Strip weighted[kTile];
  for (Index a = 0; a < width_; a += kTile) {
    double* row = out + a * stride;
    add_tile<true>(&columns_[a], curvature, weighted, rows_, width_ - a, row + a, stride);
    for (Index b = 0; b < a; b += kTile) {
      add_tile<false>(&columns_[b], curvature, weighted, rows_, width_ - a, row + b, stride);
    }
  }
}

double Block::sum(const double* values) const {
  Doubles sums[kChains] = {};
  for (Index i = 0; i < rows_; i += kChains * kLanes) {
    for (int k = 0; k < kChains; ++k) sums[k] += simd::load(values + i + k * kLanes);
  }
  return simd::sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

double Block::weighted_sum(const double* values) const { return dot(values, weights_, rows_); }

double Block::weighted_log_sum(double* values) const {
  if (!unit_weights_) {
    log_in_place({values, static_cast<std::size_t>(rows_)});
    return weighted_sum(values);
  }
  // One log serves the product of eight values.
  Index count = rows_;
  while (count > rows_ / 8) {
    count /= 2;
    for (Index i = 0; i < count; ++i) values[i] *= values[i + count];
  }
  log_in_place({values, static_cast<std::size_t>(count)});
  return std::accumulate(values, values + count, 0.0);
}

}  // namespace occamx::glm
