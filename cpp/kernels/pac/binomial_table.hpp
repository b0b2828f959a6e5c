// Binomial draws for one fixed probability, by table look-up.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/random.hpp"

namespace occamx::pac {

/// Splits n into a multiple of 64 and a remainder, and draws each part from an alias table, so that
/// 128 small tables serve every n below 4,096. Larger n go to the general sampler.
class BinomialTable {
 public:
  BinomialTable(Index max_trials, double p);

  Index draw(Random& random, Index trials) const {
    if (trials >= kRadix * kRadix) return random.binomial(trials, p_);
    const Index remainder = look_up(random, remainders_[trials % kRadix]);
    return trials < kRadix ? remainder : remainder + look_up(random, multiples_[trials / kRadix]);
  }

 private:
  static constexpr Index kRadix = 64;

  /// Gives `outcomes[0]` with probability threshold / 2^64, else `outcomes[1]`.
  struct Slot {
    std::uint64_t threshold;
    std::int32_t outcomes[2];
  };
  struct Table {
    std::uint32_t first_slot, slots;
  };

  Table add_table(int trials);

  Index look_up(Random& random, Table table) const {
    const auto scaled = static_cast<unsigned __int128>(random.bits()) * table.slots;
    const Slot& slot = slots_[table.first_slot + static_cast<std::size_t>(scaled >> 64)];
    return slot.outcomes[static_cast<std::uint64_t>(scaled) >= slot.threshold];
  }

  double p_;
  std::vector<Slot> slots_;
  Table remainders_[kRadix]{}, multiples_[kRadix]{};
};

}  // namespace occamx::pac
