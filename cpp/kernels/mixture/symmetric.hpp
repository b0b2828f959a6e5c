// Small symmetric matrices, row-major. One of only `dims` values is diagonal.
//
// Cholesky's and Jacobi's methods keep their relative accuracy when the columns' units differ by
// many orders of magnitude, which a tridiagonal eigensolver does not.
#pragma once

#include <optional>

#include "kernels/mixture/model.hpp"
#include "kernels/workers.hpp"

namespace occamx::mixture {

/// For loops over components, each of which takes long if its matrix is large.
inline void checkpoint_if_large(Workers* workers, Index cells) {
  if (workers && cells >= 1024) workers->checkpoint();
}

/// Overwrites a matrix with its lower Cholesky factor and returns its log determinant, or nothing
/// if it is not positive definite to working precision.
std::optional<double> factorize(std::span<double> matrix, Index dims);

/// Inverts a factor from `factorize` in place.
void invert_factor(std::span<double> factor, Index dims);

/// Inverts a matrix in place; false if it is not positive definite.
bool invert(std::span<double> matrix, Index dims);

Values identity(Index dims);

/// Expresses `matrix` in the coordinates whose axes are the rows of `axes`.
void to_axes(std::span<double> matrix, std::span<const double> axes, Index dims);

/// Writes the matrix that has `variances` along the rows of `axes`.
void from_axes(std::span<const double> variances, std::span<const double> axes,
               std::span<double> matrix);

/// A turn in the plane of axes p and q.
struct Rotation {
  Index p, q;
  double cos, sin;

  /// The smallest turn that makes [[a + gap, b], [b, a]] diagonal.
  static Rotation zeroing(Index p, Index q, double gap, double b);

  void turn_axes(std::span<double> axes, Index dims) const;
  void turn_matrix(std::span<double> matrix, Index dims) const;
};

/// Turns `axes`, an orthonormal first guess, into eigenvectors. Returns the eigenvalues, ascending.
Values eigen(std::span<const double> matrix, std::span<double> axes, Index dims, Workers& workers);

}  // namespace occamx::mixture
