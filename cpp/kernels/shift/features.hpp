// A few orthonormal functions of each pooled column, whose means describe its distribution.
// They depend on ranks alone, so no unit, offset or outlier matters.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/matrix.hpp"
#include "kernels/workers.hpp"

namespace occamx::shift {

/// Row numbers are held in 32 bits.
inline constexpr Index kMaxRows = (Index{1} << 31) - 1;

/// One column of the old rows followed by the new.
struct Column {
  std::vector<std::uint16_t> codes;           ///< by row; neighbouring numbers can share one
  std::vector<std::vector<double>> features;  ///< each by code; for numbers, normal scores first
  double distance = 0;  ///< Kolmogorov's for numbers, total variation for categories
};

/// NaN is a missing number. A column that is not `ordered` holds a number for each category.
std::vector<Column> describe(Matrix<const double> before, Matrix<const double> after,
                             std::span<const bool> ordered, Workers& workers);

/// Writes the first `out.rows` features of some rows.
void gather(const Column& column, std::span<const Index> rows, Matrix<double> out);

}  // namespace occamx::shift
