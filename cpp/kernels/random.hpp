// The one source of random numbers. Give each block of work its own stream of the call's seed.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/matrix.hpp"

namespace occamx {

/// One step of Blackman and Vigna's xoshiro256++, on 64-bit words or on vectors of them.
template <class Word>
Word next_bits(Word (&state)[4]) {
  const auto rotate = [](Word word, int left) { return word << left | word >> (64 - left); };
  auto& [a, b, c, d] = state;
  const Word result = rotate(a + d, 23) + a;
  const Word shifted = b << 17;
  c ^= a;
  d ^= b;
  b ^= c;
  a ^= d;
  c ^= shifted;
  d = rotate(d, 45);
  return result;
}

/// A stream of random numbers, with the distributions that the kernels need.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream);

  std::uint64_t bits() { return next_bits(state_); }

  /// In the open interval (0, 1), so its log is finite.
  double uniform() { return (static_cast<std::int64_t>(bits() >> 12) + 0.5) * 0x1p-52; }

  /// Uniform on 0 .. bound - 1, with a bias below bound / 2^64.
  Index below(Index bound) {
    return static_cast<Index>(static_cast<unsigned __int128>(bits()) * std::uint64_t(bound) >> 64);
  }

  double normal();
  double exponential();
  /// With scale 1.
  double gamma(double shape);
  /// Exact for up to 2^53 trials.
  Index binomial(Index trials, double p);

 private:
  std::uint64_t state_[4];
};

}  // namespace occamx
