// Linear predictions in one pass over the rows.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/workers.hpp"

namespace occamx {

/// Writes intercept + (row - centre) . slopes for each row. Returns whether all are finite, which
/// also shows that every cell is.
template <class T>
bool predict_linear(Matrix<const T> x, std::span<const double> centre,
                    std::span<const double> slopes, double intercept, double* out,
                    Workers& workers);

/// The same for one block, on the calling thread. The rows that follow are fetched meanwhile.
template <class T>
bool predict_rows(Matrix<const T> x, const double* centre, const double* slopes, double intercept,
                  double* __restrict out);

/// How far ahead a pass over row-major data asks for memory.
inline constexpr Index kRowsAhead = 32;

/// Asks for a cache line. It may lie past the array, where a pointer must not point.
template <class T>
void fetch(const T* base, Index offset) {
  const auto address = reinterpret_cast<std::uintptr_t>(base) + offset * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

}  // namespace occamx
