// Four doubles side by side, and loops that unroll when their length is a constant.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numbers>
#include <span>
#include <type_traits>
#include <utility>

namespace occamx::subsets {

/// Four lanes on any CPU, unlike simd::Doubles, because the algorithms depend on the number.
using Quad [[gnu::vector_size(32)]] = double;
using QuadBits [[gnu::vector_size(32)]] = std::uint64_t;

inline double largest(Quad values) {
  const Quad swapped = __builtin_shufflevector(values, values, 2, 3, 0, 1);
  const Quad pairs = values > swapped ? values : swapped;
  return std::max(pairs[0], pairs[1]);
}

/// At least exp(x), and at most 7% more above 1e-300, for x up to 0. Read as a double, the bits of
/// a fixed-point number are the chord of 2^x between whole numbers.
inline Quad exp_ceiling(Quad x) {
  const Quad floor = Quad{} - 1000, power = x * std::numbers::log2e;
  return Quad(QuadBits((power > floor ? power : floor) + (4096 + 1023 + 1e-9)) << 12);
}

inline std::span<double> as_doubles(std::span<Quad> values) {
  return {reinterpret_cast<double*>(values.data()), 4 * values.size()};
}

struct Quads {
  Quad rows[4];
};

inline Quads transpose(const Quads& matrix) {
  const auto& [a, b, c, d] = matrix.rows;
  const Quad even_low = __builtin_shufflevector(a, b, 0, 4, 2, 6);
  const Quad odd_low = __builtin_shufflevector(a, b, 1, 5, 3, 7);
  const Quad even_high = __builtin_shufflevector(c, d, 0, 4, 2, 6);
  const Quad odd_high = __builtin_shufflevector(c, d, 1, 5, 3, 7);
  return {__builtin_shufflevector(even_low, even_high, 0, 1, 4, 5),
          __builtin_shufflevector(odd_low, odd_high, 0, 1, 4, 5),
          __builtin_shufflevector(even_low, even_high, 2, 3, 6, 7),
          __builtin_shufflevector(odd_low, odd_high, 2, 3, 6, 7)};
}

template <int Value>
using Constant = std::integral_constant<int, Value>;

/// Calls `body` on 0 to count - 1. If `count` is a Constant so is each index, so nests unroll too.
template <class Count, class Body>
void repeat(Count count, Body body) {
  if constexpr (std::is_integral_v<Count>) {
    for (Count i = 0; i < count; ++i) body(i);
  } else {
    [&]<int... Indices>(std::integer_sequence<int, Indices...>) {
      (body(Constant<Indices>{}), ...);
    }(std::make_integer_sequence<int, Count::value>{});
  }
}

}  // namespace occamx::subsets
