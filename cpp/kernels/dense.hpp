// The two vector operations from which the kernels' small factorisations are built.
#pragma once

#include <span>

#include "kernels/matrix.hpp"
#include "kernels/simd.hpp"

namespace occamx {

/// The order of the sum depends on `size` alone, and not on where the vectors lie in memory.
inline double dot(const double* a, const double* b, Index size) {
  constexpr int kLanes = simd::kLanes<double>;
  const auto product = [&](Index i) { return simd::load(a + i) * simd::load(b + i); };
  double total = 0;
  Index i = 0;
  if (size >= kLanes) {
    simd::Doubles sums[4] = {};  // four chains hide the latency of an addition
    for (; i + 4 * kLanes <= size; i += 4 * kLanes) {
      for (int chain = 0; chain < 4; ++chain) sums[chain] += product(i + chain * kLanes);
    }
    for (; i + kLanes <= size; i += kLanes) sums[0] += product(i);
    total = simd::sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  for (; i < size; ++i) total += a[i] * b[i];
  return total;
}

inline double dot(std::span<const double> a, std::span<const double> b) {
  return dot(a.data(), b.data(), std::ssize(a));
}

/// target += scale x source.
inline void add_scaled(double* __restrict target, double scale, const double* __restrict source,
                       Index size) {
  for (Index i = 0; i < size; ++i) target[i] += scale * source[i];
}

}  // namespace occamx
