// Cholesky's factorisation L L' of a symmetric matrix, and what is solved with it.
//
// Matrices are square and row-major, and only their lower triangles are read. The method keeps its
// relative accuracy whatever the columns' units. Give `workers` if the matrix may be large enough
// to delay Ctrl-C.
#pragma once

#include <span>

#include "kernels/workers.hpp"

namespace occamx {

/// A column is singular unless its pivot exceeds both of these.
struct PivotFloor {
  double share;  ///< Of the column's diagonal entry.
  double absolute = 0;
};

/// Overwrites the lower triangle with L, and returns whether no column was singular. It goes on
/// past one that is: its pivot is raised to the floor, and it explains nothing of later columns.
/// `shares`, unless empty, gets the share of each diagonal entry that was left for its pivot.
bool cholesky(std::span<double> matrix, Index size, PivotFloor floor, Workers* workers = nullptr,
              std::span<double> shares = {});

/// Of L L'.
double log_determinant(std::span<const double> lower, Index size);

/// Overwrites `vector` with inv(L) times it.
void solve_lower(std::span<const double> lower, std::span<double> vector);

/// Overwrites `vector` with inv(L') times it.
void solve_upper(std::span<const double> lower, std::span<double> vector);

/// Overwrites the lower triangle with inv(L).
void invert_lower(std::span<double> lower, Index size, Workers* workers = nullptr);

/// Overwrites L with inv(L L'), in both triangles.
void invert_product(std::span<double> lower, Index size, Workers* workers = nullptr);

}  // namespace occamx
