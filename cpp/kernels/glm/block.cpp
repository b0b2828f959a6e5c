#include "kernels/glm/block.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/dense.hpp"
#include "kernels/elementwise.hpp"

namespace occamx::glm {
namespace {

using simd::Doubles;

/// Columns on each side of a tile of the Gram matrix: nine sums, with their operands, fill the
/// registers.
constexpr int kTile = 3;
/// Independent sums, which hide the latency of an addition.
constexpr int kChains = 4;
constexpr Index kLineValues = 8;
/// Smaller data stays in cache between passes.
constexpr Index kCachedValues = 1 << 17;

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

void transpose(Doubles (&square)[kLanes]) {
#ifdef __AVX2__
  auto& [a, b, c, d] = square;
  const Doubles ab_even{a[0], b[0], a[2], b[2]}, ab_odd{a[1], b[1], a[3], b[3]};
  const Doubles cd_even{c[0], d[0], c[2], d[2]}, cd_odd{c[1], d[1], c[3], d[3]};
  a = __builtin_shufflevector(ab_even, cd_even, 0, 1, 4, 5);
  b = __builtin_shufflevector(ab_odd, cd_odd, 0, 1, 4, 5);
  c = __builtin_shufflevector(ab_even, cd_even, 2, 3, 6, 7);
  d = __builtin_shufflevector(ab_odd, cd_odd, 2, 3, 6, 7);
#else
  auto& [a, b] = square;
  const Doubles first{a[0], b[0]}, second{a[1], b[1]};
  a = first;
  b = second;
#endif
}

/// Copies whole rows, a square at a time, so that row-major memory streams in order. Both counts
/// are at least kLanes; the last square of each overlaps the one before.
void copy_rows(const double* source, Index stride, Index rows, Index columns, const double* centres,
               const double* factors, Strip* targets) {
  for (Index next_row = 0; next_row < rows; next_row += kLanes) {
    const Index i = std::min(next_row, rows - kLanes);
    for (Index next_column = 0; next_column < columns; next_column += kLanes) {
      const Index j = std::min(next_column, columns - kLanes);
      const Doubles centre = simd::load(centres + j), factor = simd::load(factors + j);
      Doubles square[kLanes];
      for (int k = 0; k < kLanes; ++k) {
        square[k] = (simd::load(source + (i + k) * stride + j) - centre) * factor;
      }
      transpose(square);
      for (int k = 0; k < kLanes; ++k) simd::store(targets[j + k].values + i, square[k]);
    }
  }
}

}  // namespace

void Block::load_columns(const Problem& problem, std::span<const Index> columns, Index first,
                         Index count) {
  const Matrix<const double> x = problem.data().x;
  const Index slopes = std::ssize(columns);
  centres_.resize(slopes);
  factors_.resize(slopes);
  bool side_by_side = x.col_stride == 1;
  for (Index j = 0; j < slopes; ++j) {
    const ColumnUnits& units = problem.units()[columns[j]];
    centres_[j] = units.centre;
    factors_[j] = units.reach > 0 ? 1 / units.scale : 0;
    side_by_side &= columns[j] == columns[0] + j;
  }
  ahead_.clear();
  prefetched_ = 0;
  if (x.rows * slopes > kCachedValues && first + 2 * kBlockRows <= x.rows) {
    for (Index j = 0; j < slopes; ++j) {
      if (x.row_stride == 1) ahead_.push_back(&x(first + kBlockRows, columns[j]));
      if (side_by_side && x.row_stride == slopes)
        ahead_.push_back(&x(first + kBlockRows, 0) + j * kBlockRows);
    }
  }

  Strip* targets = columns_.data() + problem.data().intercept;
  if (side_by_side && std::min(count, slopes) >= kLanes) {
    return copy_rows(&x(first, columns[0]), x.row_stride, count, slopes, centres_.data(),
                     factors_.data(), targets);
  }
  for (Index j = 0; j < slopes; ++j) {
    copy_column(&x(first, columns[j]), x.row_stride, count, centres_[j], factors_[j], targets[j]);
  }
}

void Block::load(const Problem& problem, std::span<const Index> columns, Index first) {
  const Data& data = problem.data();
  const Index count = std::min(kBlockRows, data.x.rows - first);
  rows_ = ceil_div(count, kRowPadding) * kRowPadding;
  width_ = problem.width(std::ssize(columns));
  unit_weights_ = data.weights.empty() && count == rows_;
  // The last tile may read strips past the width; what it makes of them is never stored.
  if (std::ssize(columns_) < width_ + kTile) columns_.resize(width_ + kTile);
  offsets_.resize(data.offset.cols);

  load_columns(problem, columns, first, count);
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

void Block::prefetch(Index lines) {
  constexpr Index kRunLines = kBlockRows / kLineValues;
  const Index end = std::min(prefetched_ + lines, std::ssize(ahead_) * kRunLines);
  for (std::size_t line = prefetched_; line < static_cast<std::size_t>(end); ++line) {
    __builtin_prefetch(ahead_[line / kRunLines] + line % kRunLines * kLineValues, 0, 2);
  }
  prefetched_ = end;
}

void Block::predict(const double* coefficients, Index k, double* eta) {
  constexpr int kVectors = 8;
  static_assert(kRowPadding % (kVectors * kLanes) == 0);
  for (Index i = 0; i < rows_; i += kVectors * kLanes) {
    prefetch(width_ / 2);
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

void Block::add_products(const double* values, double* out) {
  for (Index j = 0; j < width_; ++j) {
    prefetch(6);
    out[j] += dot(column(j), values, rows_);
  }
}

void Block::add_gram(const double* curvature, double* out, Index stride) {
  Strip weighted[kTile];
  for (Index a = 0; a < width_; a += kTile) {
    double* row = out + a * stride;
    add_tile<true>(&columns_[a], curvature, weighted, rows_, width_ - a, row + a, stride);
    for (Index b = 0; b < a; b += kTile) {
      prefetch(20);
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
