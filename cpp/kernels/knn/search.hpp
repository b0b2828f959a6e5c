// The exact nearest rows that can fill each missing cell.
#pragma once

#include <span>

#include "kernels/matrix.hpp"
#include "kernels/workers.hpp"

namespace occamx::knn {

/// Row-major rows in which NaN is missing, with what build_screen made of them.
struct Donors {
  Matrix<const double> rows;
  std::span<const double> factors;
  std::span<const double> centres;
  double zoom;
  std::span<const float> tiles;
};

/// Both are k x cells, nearest first, and NaN where a cell has fewer than k donors.
struct Neighbours {
  Matrix<double> values;
  Matrix<double> distances;
};

/// The cells are those that `wanted` marks in `queries`, row by row.
///
/// A donor has the cell's column and shares some other with its row. The squared distance is the
/// mean squared difference over shared columns, times the number of columns. Ties go to the earlier
/// donor.
void search(const Donors& donors, Matrix<const double> queries, Matrix<const bool> wanted,
            Neighbours out, Workers& workers);

}  // namespace occamx::knn
