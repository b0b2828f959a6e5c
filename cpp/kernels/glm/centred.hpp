// Sums down the columns of a matrix that is centred as it is read, so that nothing is copied
// and an offset costs no digits.
#pragma once

#include <algorithm>

#include "kernels/matrix.hpp"

namespace occamx::glm {

/// Of a centred column.
struct Moments {
  double sum = 0, squares = 0, reach = 0;

  void add(const Moments& other) {
    sum += other.sum;
    squares += other.squares;
    reach = std::max(reach, other.reach);
  }
};

/// Meant for a few hundred rows at a time: the memory of those that follow is fetched meanwhile.
struct Centred {
  Matrix<const double> x;
  const double* centres;

  /// Whether the products run on whole vectors. Otherwise a copy is faster, if it is used twice.
  bool is_vectorised() const;

  /// out += (x - centres)' values
  void add_transposed_times(const double* values, double* out) const;
  /// Adds each column's weighted sum and sum of squares, and its largest magnitude.
  void add_moments(const double* weights, Moments* out) const;
};

}  // namespace occamx::glm
