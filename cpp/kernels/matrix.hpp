#pragma once

#include <cstdint>
#include <limits>
#include <span>

namespace occamx {

/// Every size and offset is 64-bit.
using Index = std::int64_t;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

constexpr Index ceil_div(Index numerator, Index denominator) {
  return (numerator + denominator - 1) / denominator;
}

/// Someone else's matrix, in any memory order. Strides count elements and may be negative.
template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;

  static Matrix row_major(T* data, Index rows, Index cols) { return {data, rows, cols, cols, 1}; }
  static Matrix col_major(T* data, Index rows, Index cols) { return {data, rows, cols, 1, rows}; }

  T& operator()(Index row, Index col) const { return data[row * row_stride + col * col_stride]; }
  operator Matrix<const T>() const { return {data, rows, cols, row_stride, col_stride}; }
};

}  // namespace occamx
