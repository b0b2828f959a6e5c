// Products with a matrix whose columns are centred as they are read, so that nothing is copied
// and an offset costs no digits.
#pragma once

#include "kernels/matrix.hpp"

namespace occamx::glm {

struct Centred {
  Matrix<const double> x;
  const double* centres;
  /// How many values further on the caller will read next. That memory is fetched meanwhile.
  Index ahead = 0;

  /// Whether the products run on whole vectors. Otherwise a copy is faster, if it is used twice.
  bool is_vectorised() const;

  /// out += (x - centres) slopes
  void add_times(const double* slopes, double* out) const;
  /// out += (x - centres)' values
  void add_transposed_times(const double* values, double* out) const;
};

}  // namespace occamx::glm
