// Fingerprints by which `compare` tells whether two fits saw the same data.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/matrix.hpp"

namespace occamx::evidence {

/// The same for any memory order, and for either sign of zero. Unless `ordered`, neither the places
/// of the values nor any zeros among them count.
inline std::uint64_t checksum(Matrix<const double> values, bool ordered) {
  const std::uint64_t per_cell = ordered ? 0x9e3779b97f4a7c15 : 0;
  const auto run = [&](const double* cell, Index stride, Index count, Index place, Index step) {
    std::uint64_t total = 0, key = per_cell * (place + 1);
    for (Index i = 0; i < count; ++i, key += per_cell * step) {
      // The high half is folded down first, since whole numbers differ only there.
      std::uint64_t bits = std::bit_cast<std::uint64_t>(cell[i * stride] + 0.0) ^ key;
      bits = (bits ^ bits >> 32) * 0xbf58476d1ce4e5b9;
      bits = (bits ^ bits >> 29) * 0x94d049bb133111eb;
      total += bits ^ bits >> 32;
    }
    return total;
  };
  const auto [data, rows, cols, row_stride, col_stride] = values;
  std::uint64_t total = 0;
  if (cols == 1 || row_stride == 1) {
    for (Index j = 0; j < cols; ++j) total += run(data + j * col_stride, row_stride, rows, j, cols);
  } else {
    for (Index i = 0; i < rows; ++i)
      total += run(data + i * row_stride, col_stride, cols, i * cols, 1);
  }
  return total;
}

}  // namespace occamx::evidence
