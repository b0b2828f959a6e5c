// The natural log of a vector of positive, normal doubles.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

namespace occamx {

/// It takes two steps, which overlap far better in separate loops than in one long chain.
/// `Reals` and `Words` are vectors of double and of uint64 with the same number of lanes.
template <class Reals, class Words>
class Logarithm {
 public:
  /// x = m 2^exponent, with m within a factor sqrt(2) of 1; then ln m = 2 atanh(s).
  void start(Reals x) {
    constexpr auto kOne = std::bit_cast<std::uint64_t>(1.0);
    constexpr auto kRootHalf = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
    const Words biased = (Words(x) + (kOne - kRootHalf)) >> 52;
    const Reals m = Reals(Words(x) + kOne - (biased << 52));
    exponent_ = Reals(biased | std::bit_cast<std::uint64_t>(0x1p52)) - (0x1p52 + 1023);
    s_ = (m - 1) / (m + 1);
  }

  /// Right to a relative 5e-16, or if not `kPrecise` to 1e-10.
  template <bool kPrecise>
  Reals finish() const {
    const Reals z = s_ * s_, z2 = z * z;
    Reals rest = 2.0 / 9 + z * (2.0 / 11);
    if constexpr (kPrecise)
      rest += z2 * (2.0 / 13 + z * (2.0 / 15) + z2 * (2.0 / 17 + z * (2.0 / 19)));
    const Reals series = 2 + (z * (2.0 / 3) + z2 * (2.0 / 5 + z * (2.0 / 7) + z2 * rest));
    return exponent_ * std::numbers::ln2 + s_ * series;
  }

 private:
  Reals exponent_, s_;
};

}  // namespace occamx
