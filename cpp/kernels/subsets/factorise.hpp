// Reduces any number of rows to one triangle.
#pragma once

#include <span>

#include "kernels/matrix.hpp"
#include "kernels/workers.hpp"

namespace occamx::subsets {

/// Writes the least and greatest value of each column.
void column_ranges(Matrix<const double> x, std::span<double> lows, std::span<double> highs,
                   Workers& workers);

/// Writes the row-major triangle R of the columns [1, (x - centres) / scales, (y - ...) / ...],
/// each row counted `weights` times, or once if there are none. `centres` and `scales` end with
/// y's.
void factorise(Matrix<const double> x, std::span<const double> y, std::span<const double> weights,
               std::span<const double> centres, std::span<const double> scales, std::span<double> r,
               Workers& workers);

}  // namespace occamx::subsets
