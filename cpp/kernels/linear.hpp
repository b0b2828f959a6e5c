// Linear predictions in one pass over the rows.
#pragma once

#include <span>

#include "kernels/workers.hpp"

namespace occamx {

/// Writes intercept + (row - centre) . slopes for each row. Returns whether all are finite, which
/// also shows that every cell is.
template <class T>
bool predict_linear(Matrix<const T> x, std::span<const double> centre,
                    std::span<const double> slopes, double intercept, double* out,
                    Workers& workers);

}  // namespace occamx
