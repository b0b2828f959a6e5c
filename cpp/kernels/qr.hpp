// The triangle R of a tall matrix's QR factorisation. The matrix is made a panel of rows at a time,
// and is never stored.
#pragma once

#include <functional>
#include <vector>

#include "kernels/workers.hpp"

namespace occamx {

inline constexpr Index kPanelRows = 128;

/// Writes `count` rows, from row `first` on, to a column-major panel whose columns are kPanelRows
/// apart. It may be called from several threads at once.
using FillPanel = std::function<void(double* panel, Index first, Index count)>;

/// R is upper triangular and row-major, and its diagonal has either sign. Scale the columns to
/// about 1: squares are summed with no guard against overflow.
std::vector<double> qr_triangle(Index rows, Index width, const FillPanel& fill, Workers& workers);

/// Of a matrix that is stored after all.
std::vector<double> qr_triangle_of(Matrix<const double> matrix, Workers& workers);

}  // namespace occamx
