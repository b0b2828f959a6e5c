// Binomial draws for one fixed probability, by table look-up.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/random.hpp"

namespace occamx::pac {

/// Writes n in base 64 and draws each digit's share from an alias table, so that at most 192 tables
/// serve every n below 2^18. Larger n go to the general sampler.
class BinomialTable {
 public:
  /// Builds tables for n up to `max_trials`.
  BinomialTable(Index max_trials, double p);

  /// Takes a binomial draw off each count. Returns false, with nothing to do, if all were zero.
  bool thin(Random& random, std::span<Index> counts) const;

 private:
  static constexpr int kRadix = 64, kPlaces = 3;

  /// Gives `outcomes[0]` with probability threshold / 2^64, else `outcomes[1]`.
  struct Slot {
    std::uint64_t threshold;
    std::int32_t outcomes[2];
  };
  struct Table {
    std::uint32_t first_slot, slots;
  };

  Table add_table(int trials);

  template <int kDigits>
  void thin_by_table(Random& random, std::span<Index> counts) const;

  Index look_up(Random& random, Table table) const {
    const auto scaled = static_cast<unsigned __int128>(random.bits()) * table.slots;
    const Slot& slot = slots_[table.first_slot + static_cast<std::size_t>(scaled >> 64)];
    return slot.outcomes[static_cast<std::uint64_t>(scaled) >= slot.threshold];
  }

  Index max_trials_;
  double p_;
  std::vector<Slot> slots_;
  Table tables_[kPlaces][kRadix]{};
};

}  // namespace occamx::pac
