#include "kernels/glm/centred.hpp"

#include <cmath>

#include "kernels/linear.hpp"
#include "kernels/simd.hpp"

namespace occamx::glm {
namespace {

using simd::Doubles;
constexpr int kLanes = simd::kLanes<double>;
/// Rows or vectors in flight: enough to hide a multiply-add's latency.
constexpr int kGroup = 8;
constexpr int kLineValues = 8;

bool has_long_rows(Matrix<const double> x) { return x.col_stride == 1 && x.cols >= kLanes; }

/// Calls visit(j, keep) on vectors that cover a row. The last may overlap the one before; `keep`
/// is 0 in the lanes that were already seen.
[[gnu::always_inline]] inline void across_row(Index columns, const auto& visit) {
  Index j = 0;
  for (; j + kLanes <= columns; j += kLanes) visit(j, simd::broadcast(1.0));
  constexpr double kRamp[] = {0, 0, 0, 0, 1, 1, 1, 1};
  if (j < columns) visit(columns - kLanes, simd::load(kRamp + 4 - kLanes + columns - j));
}

/// Sums and magnitudes, lane by lane.
struct LaneMoments {
  Doubles sum = {}, squares = {}, reach = {};

  void add(Doubles value, Doubles weight) {
    const Doubles size = value > -value ? value : -value;
    sum += weight * value;
    squares += weight * value * value;
    reach = size > reach ? size : reach;
  }
  Moments lane(int k) const { return {sum[k], squares[k], reach[k]}; }
};

// Each function below takes whole groups of rows, and returns how many rows that was.

Index transposed_times_by_rows(const Centred centred, const double* values, double* out) {
  const Matrix<const double> x = centred.x;
  Index i = 0;
  for (; i + kGroup <= x.rows; i += kGroup) {
    const double* rows = &x(i, 0);
    Doubles weights[kGroup];
    for (int k = 0; k < kGroup; ++k) weights[k] = simd::broadcast(values[i + k]);
    across_row(x.cols, [&](Index j, Doubles keep) {
      const Doubles centre = simd::load(centred.centres + j);
      Doubles sums[2] = {};
      for (int k = 0; k < kGroup; ++k) {
        sums[k % 2] += (simd::load(rows + k * x.row_stride + j) - centre) * weights[k];
      }
      simd::store(out + j, simd::load(out + j) + keep * (sums[0] + sums[1]));
    });
  }
  return i;
}

Index moments_by_rows(const Centred centred, const double* weights, Moments* out) {
  const Matrix<const double> x = centred.x;
  Index i = 0;
  for (; i + kRowsAhead <= x.rows; i += kRowsAhead) {
    const double* rows = &x(i, 0);
    across_row(x.cols, [&](Index j, Doubles keep) {
      const Doubles centre = simd::load(centred.centres + j);
      LaneMoments moments;
      for (int k = 0; k < kRowsAhead * kLanes; k += kLineValues) {
        fetch(rows, kRowsAhead * (x.row_stride + j) + k);
      }
      for (int k = 0; k < kRowsAhead; ++k) {
        moments.add(simd::load(rows + k * x.row_stride + j) - centre,
                    simd::broadcast(weights[i + k]));
      }
      for (int lane = 0; lane < kLanes; ++lane) {
        if (keep[lane] > 0) out[j + lane].add(moments.lane(lane));
      }
    });
  }
  return i;
}

Index moments_by_columns(const Centred centred, const double* weights, Moments* out) {
  const Matrix<const double> x = centred.x;
  const Index rows = x.rows - x.rows % (2 * kLanes);
  for (Index j = 0; j < x.cols; ++j) {
    const double *column = x.data + j * x.col_stride, centre = centred.centres[j];
    LaneMoments even, odd;
    for (Index i = 0; i < rows; i += 2 * kLanes) {
      fetch(column, x.rows + i);
      even.add(simd::load(column + i) - centre, simd::load(weights + i));
      odd.add(simd::load(column + i + kLanes) - centre, simd::load(weights + i + kLanes));
    }
    for (int lane = 0; lane < kLanes; ++lane)
      out[j].add(even.lane(lane)), out[j].add(odd.lane(lane));
  }
  return rows;
}

Index transposed_times_by_columns(const Centred centred, const double* values, double* out) {
  const Matrix<const double> x = centred.x;
  const Index rows = x.rows - x.rows % (kGroup * kLanes);
  for (Index j = 0; j < x.cols; ++j) {
    const double *column = x.data + j * x.col_stride, centre = centred.centres[j];
    Doubles sums[4] = {};
    for (Index i = 0; i < rows; i += kGroup * kLanes) {
      for (int k = 0; k < kGroup * kLanes; k += kLineValues) fetch(column, x.rows + i + k);
      for (int k = 0; k < kGroup; ++k) {
        const Index at = i + k * kLanes;
        sums[k % 4] += (simd::load(column + at) - centre) * simd::load(values + at);
      }
    }
    out[j] += simd::sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  return rows;
}

}  // namespace

bool Centred::is_vectorised() const { return x.row_stride == 1 || has_long_rows(x); }

void Centred::add_transposed_times(const double* values, double* out) const {
  const Index done = x.row_stride == 1  ? transposed_times_by_columns(*this, values, out)
                     : has_long_rows(x) ? transposed_times_by_rows(*this, values, out)
                                        : 0;
  for (Index i = done; i < x.rows; ++i) {
    for (Index j = 0; j < x.cols; ++j) out[j] += (x(i, j) - centres[j]) * values[i];
  }
}

void Centred::add_moments(const double* weights, Moments* out) const {
  const Index done = x.row_stride == 1  ? moments_by_columns(*this, weights, out)
                     : has_long_rows(x) ? moments_by_rows(*this, weights, out)
                                        : 0;
  for (Index i = done; i < x.rows; ++i) {
    for (Index j = 0; j < x.cols; ++j) {
      const double value = x(i, j) - centres[j];
      out[j].add({weights[i] * value, weights[i] * value * value, std::abs(value)});
    }
  }
}

}  // namespace occamx::glm
