// AVX-512 for the few loops that arithmetic alone bounds, where it nearly halves the time.
#pragma once

#include "kernels/simd.hpp"

namespace occamx::simd {

/// Doubles at any address. Read and write them through pointers, and never pass one by value: a
/// function that is compiled without AVX-512 could not take it.
template <int kSize>
struct Unaligned {
  using Type [[gnu::vector_size(kSize), gnu::aligned(8), gnu::may_alias]] = double;
  static constexpr int kLanes = kSize / sizeof(double);
};

#ifdef __AVX2__
[[gnu::target("avx512f"), gnu::flatten]] void on_avx512(const auto& loop) { loop(Unaligned<64>{}); }
#endif

/// Calls `loop` with the widest Unaligned that this CPU has, or with the core's own if the job is
/// too small to be `worthwhile`.
void on_widest([[maybe_unused]] bool worthwhile, const auto& loop) {
#ifdef __AVX2__
  if (worthwhile && __builtin_cpu_supports("avx512f")) return on_avx512(loop);
#endif
  loop(Unaligned<kBytes>{});
}

}  // namespace occamx::simd
