#include "kernels/linear.hpp"

#include <algorithm>
#include <atomic>

#include "kernels/simd.hpp"

namespace occamx {
namespace {

using simd::Doubles;
constexpr int kLanes = simd::kLanes<double>;

template <class T>
Doubles load_widened(const T* source) {
  using Narrow [[gnu::vector_size(kLanes * sizeof(T))]] = T;
  Narrow values;
  std::memcpy(&values, source, sizeof values);
  return __builtin_convertvector(values, Doubles);
}

/// Lane i is the sum of vector i.
Doubles sums_of(const Doubles (&v)[kLanes]) {
#ifdef __AVX2__
  const auto pairs = [](Doubles a, Doubles b) {
    return __builtin_shufflevector(a, b, 0, 4, 2, 6) + __builtin_shufflevector(a, b, 1, 5, 3, 7);
  };
  const Doubles a = pairs(v[0], v[1]), b = pairs(v[2], v[3]);
  return __builtin_shufflevector(a, b, 0, 1, 4, 5) + __builtin_shufflevector(a, b, 2, 3, 6, 7);
#else
  return Doubles{simd::sum(v[0]), simd::sum(v[1])};
#endif
}

constexpr int kVectors = 8;

/// For contiguous columns, and whole runs of kVectors. Returns zeros if every result is finite.
template <class T>
Doubles predict_by_columns(Matrix<const T> x, Index rows, const double* centre,
                           const double* slopes, double intercept, double* __restrict out) {
  constexpr Index kStreams = 8;  // reading more columns at once defeats the prefetcher
  Doubles zero_if_finite{};
  for (Index first = 0; first < x.cols; first += kStreams) {
    const Index end = std::min(first + kStreams, x.cols);
    for (Index i = 0; i < rows; i += kVectors * kLanes) {
      Doubles sums[kVectors], check{};
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = first ? simd::load(out + i + v * kLanes) : simd::broadcast(intercept);
      }
      for (Index j = first; j < end; ++j) {
        for (int v = 0; v < kVectors; ++v) {
          sums[v] += (load_widened(&x(i, j) + v * kLanes) - centre[j]) * slopes[j];
        }
      }
      for (int v = 0; v < kVectors; ++v) {
        simd::store(out + i + v * kLanes, sums[v]);
        check += 0 * sums[v];
      }
      zero_if_finite += check;
    }
  }
  return zero_if_finite;
}

}  // namespace

// Takes a few rows at once, with vectors along them if they are contiguous and else across them.
template <class T>
bool predict_rows(Matrix<const T> x, const double* centre, const double* slopes, double intercept,
                  double* __restrict out) {
  const Index along = x.col_stride == 1 ? x.cols / kLanes * kLanes : 0;
  Index i = x.row_stride == 1 && x.cols > 0 ? x.rows - x.rows % (kVectors * kLanes) : 0;
  Doubles zero_if_finite = predict_by_columns(x, i, centre, slopes, intercept, out);
  // Equal rows must give equal bits wherever they stand, or ties would split. So the terms are in
  // the order of predict_by_columns, and the last rows are padded rather than taken singly.
  const auto predict = [&](auto row_at) {
    Doubles parts[kLanes] = {};
    for (Index j = 0; j < along; j += kLanes) {
      const Doubles shift = simd::load(centre + j), weight = simd::load(slopes + j);
      for (Index k = 0; k < kLanes * kLanes; k += 64 / sizeof(T)) {
        fetch(&x(i, 0), kRowsAhead * x.row_stride + j * kLanes + k);
      }
      for (int row = 0; row < kLanes; ++row) {
        parts[row] += (load_widened(&x(row_at(row), 0) + j) - shift) * weight;
      }
    }
    Doubles sums = sums_of(parts) + intercept;
    for (Index j = along; j < x.cols; ++j) {
      Doubles cells;
      for (int row = 0; row < kLanes; ++row) cells[row] = x(row_at(row), j);
      sums += (cells - centre[j]) * slopes[j];
    }
    zero_if_finite += sums - sums;
    return sums;
  };
  for (; i + kLanes <= x.rows; i += kLanes) {
    simd::store(out + i, predict([&](int row) { return i + row; }));
  }
  if (i < x.rows) {
    const Doubles last = predict([&](int row) { return std::min(i + row, x.rows - 1); });
    for (int row = 0; i + row < x.rows; ++row) out[i + row] = last[row];
  }
  return simd::sum(zero_if_finite) == 0;
}

template <class T>
bool predict_linear(Matrix<const T> x, std::span<const double> centre,
                    std::span<const double> slopes, double intercept, double* out,
                    Workers& workers) {
  const Index block_rows = x.row_stride == 1 ? 4096 : 64 * ceil_div(1 << 10, x.cols + 1);
  std::atomic<bool> finite = true;
  const auto predict_block = [&](Index block, int) {
    Matrix<const T> rows = x;
    rows.data += block * block_rows * x.row_stride;
    rows.rows = std::min(block_rows, x.rows - block * block_rows);
    if (!predict_rows(rows, centre.data(), slopes.data(), intercept, out + block * block_rows)) {
      finite = false;
    }
  };
  if (x.rows <= block_rows) {
    predict_block(0, 0);
  } else {
    workers.for_each(ceil_div(x.rows, block_rows), 0.1 * x.rows * x.cols, predict_block);
  }
  return finite;
}

template bool predict_rows(Matrix<const float>, const double*, const double*, double, double*);
template bool predict_rows(Matrix<const double>, const double*, const double*, double, double*);
template bool predict_linear(Matrix<const float>, std::span<const double>, std::span<const double>,
                             double, double*, Workers&);
template bool predict_linear(Matrix<const double>, std::span<const double>, std::span<const double>,
                             double, double*, Workers&);

}  // namespace occamx
