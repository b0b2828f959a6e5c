// The one source of random numbers. Give each block of work its own stream of the call's seed.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/matrix.hpp"

namespace occamx {

/// Blackman and Vigna's xoshiro256++, with the distributions that the kernels need.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream);

  std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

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

 private:
  std::uint64_t state_[4];
};

}  // namespace occamx
