#include "kernels/glm/block.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/dense.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/linear.hpp"
#include "kernels/wide.hpp"

namespace occamx::glm {
namespace {

using simd::Doubles;

/// Columns on each side of a tile of the Gram matrix: its sums, with their operands, fill 16
/// registers, or the 32 of AVX-512.
constexpr int kTile = 3, kWideTile = 5;
/// Independent sums, which hide the latency of an addition.
constexpr int kChains = 4;
constexpr Index kLineValues = 8;
/// Products with columns in their own units could overflow beyond this.
constexpr double kLargestPlainScale = 1e50;
/// Smaller data stays in cache between passes.
constexpr Index kCachedValues = 1 << 17;

/// Adds a tile's first `height` rows to `out`. One on the diagonal has only its lower triangle,
/// and fills `weighted` for the tiles to its left.
template <class Width, int kSide, bool kDiagonal>
[[gnu::always_inline]] inline void add_tile(const Strip* columns, const Strip& curvature,
                                            Strip* weighted, Index rows, Index height, double* out,
                                            Index stride) {
  using Vector = typename Width::Type;
  constexpr int kStep = Width::kLanes;
  Vector sums[kSide][kSide] = {};
  for (Index i = 0; i < rows; i += kStep) {
    Vector z[kSide];
    for (int b = 0; b < kSide; ++b) z[b] = *reinterpret_cast<const Vector*>(columns[b].values + i);
    for (int a = 0; a < kSide; ++a) {
      Vector& left = *reinterpret_cast<Vector*>(weighted[a].values + i);
      if (kDiagonal) left = z[a] * *reinterpret_cast<const Vector*>(curvature.values + i);
      for (int b = 0; b < (kDiagonal ? a + 1 : kSide); ++b) sums[a][b] += left * z[b];
    }
  }
#pragma GCC unroll 5
  for (int a = 0; a < kSide; ++a) {
    if (a >= height) return;
#pragma GCC unroll 5
    for (int b = 0; b < (kDiagonal ? a + 1 : kSide); ++b) {
      const Vector& sum = sums[a][b];
      if constexpr (kStep == kLanes) {
        out[a * stride + b] += simd::sum(sum);
      } else {
        const auto half = __builtin_shufflevector(sum, sum, 0, 1, 2, 3) +
                          __builtin_shufflevector(sum, sum, 4, 5, 6, 7);
        out[a * stride + b] += (half[0] + half[2]) + (half[1] + half[3]);
      }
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

void Block::select(const Problem& problem, std::span<const Index> columns, bool copy) {
  problem_ = &problem;
  selected_ = columns;
  const Index slopes = std::ssize(columns);
  width_ = problem.width(slopes);
  for (auto* values : {&centres_, &factors_, &scratch_}) values->resize(slopes);
  bool plain = true;
  adjacent_ = slopes > 0;
  for (Index j = 0; j < slopes; ++j) {
    const ColumnUnits& units = problem.units()[columns[j]];
    centres_[j] = units.centre;
    factors_[j] = units.reach > 0 ? 1 / units.scale : 0;
    adjacent_ &= columns[j] == columns[0] + j;
    plain &= units.scale < kLargestPlainScale && units.scale > 1 / kLargestPlainScale;
  }
  source_ = {problem.data().x, centres_.data()};
  source_.x.cols = slopes;
  in_place_ = !copy && adjacent_ && plain && source_.is_vectorised();
  // The last tile may read strips past the width; what it makes of them is never stored.
  const Index strips = in_place_ ? 0 : width_ + kWideTile;
  if (std::ssize(columns_) < strips) columns_.resize(strips);
  offsets_.resize(problem.data().offset.cols);
}

void Block::copy_columns(Index first, Index count) {
  const Matrix<const double> x = problem_->data().x;
  const std::span<const Index> columns = selected_;
  const Index slopes = std::ssize(columns);
  const bool side_by_side = adjacent_ && x.col_stride == 1, intercept = problem_->data().intercept;
  ahead_.clear();
  prefetched_ = 0;
  if (x.rows * slopes > kCachedValues && first + 2 * kBlockRows <= x.rows) {
    for (Index j = 0; j < slopes; ++j) {
      if (x.row_stride == 1) ahead_.push_back(&x(first + kBlockRows, columns[j]));
      if (side_by_side && x.row_stride == slopes)
        ahead_.push_back(&x(first + kBlockRows, 0) + j * kBlockRows);
    }
  }

  if (intercept) std::fill_n(columns_[0].values, count, 1.0);
  for (Index j = 0; j < width_ && count < rows_; ++j) {
    std::fill(columns_[j] + count, columns_[j] + rows_, 0);
  }
  Strip* targets = columns_.data() + intercept;
  if (side_by_side && std::min(count, slopes) >= kLanes) {
    return copy_rows(&x(first, columns[0]), x.row_stride, count, slopes, centres_.data(),
                     factors_.data(), targets);
  }
  for (Index j = 0; j < slopes; ++j) {
    copy_column(&x(first, columns[j]), x.row_stride, count, centres_[j], factors_[j], targets[j]);
  }
}

void Block::load(Index first) {
  const Data& data = problem_->data();
  const Index count = std::min(kBlockRows, data.x.rows - first);
  rows_ = ceil_div(count, kRowPadding) * kRowPadding;
  unit_weights_ = data.weights.empty() && count == rows_;
  if (in_place_) {
    source_.x.data = &data.x(first, selected_[0]);
    source_.x.rows = count;
  } else {
    copy_columns(first, count);
  }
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
  if (in_place_) {
    const double intercept = problem_->data().intercept ? *coefficients++ : 0;
    for (Index j = 0; j < source_.x.cols; ++j) scratch_[j] = coefficients[j] * factors_[j];
    predict_rows(source_.x, centres_.data(), scratch_.data(), intercept, eta);
    std::fill(eta + source_.x.rows, eta + rows_, 0);
    if (!offsets_.empty()) add_scaled(eta, 1, offsets_[k], rows_);
    return;
  }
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
  if (in_place_) {
    if (problem_->data().intercept) *out++ += sum(values);
    std::ranges::fill(scratch_, 0.0);
    source_.add_transposed_times(values, scratch_.data());
    for (Index j = 0; j < source_.x.cols; ++j) out[j] += scratch_[j] * factors_[j];
    return;
  }
  for (Index j = 0; j < width_; ++j) {
    prefetch(6);
    out[j] += dot(column(j), values, rows_);
  }
}

void Block::add_moments(Moments* out) const {
  constexpr double kNoCentre = 0;
  if (in_place_) return source_.add_moments(weights_, out);
  for (Index j = 0; j < std::ssize(selected_); ++j) {
    Centred{{column(j + problem_->data().intercept), rows_, 1, 1, 0}, &kNoCentre}.add_moments(
        weights_, out + j);
  }
}

void Block::add_gram(const Strip& curvature, double* out, Index stride) {
  simd::on_widest(width_ >= 3 * kWideTile, [&]<class Width>(Width) {
    constexpr int kSide = Width::kLanes > kLanes ? kWideTile : kTile;
    Strip weighted[kSide];
    for (Index a = 0; a < width_; a += kSide) {
      double* row = out + a * stride;
      add_tile<Width, kSide, true>(&columns_[a], curvature, weighted, rows_, width_ - a, row + a,
                                   stride);
      for (Index b = 0; b < a; b += kSide) {
        prefetch(20);
        add_tile<Width, kSide, false>(&columns_[b], curvature, weighted, rows_, width_ - a, row + b,
                                      stride);
      }
    }
  });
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
