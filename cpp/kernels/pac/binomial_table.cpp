#include "kernels/pac/binomial_table.hpp"

#include <algorithm>
#include <numeric>

namespace occamx::pac {
namespace {

struct Masses {
  int first;
  std::vector<double> values;
};

/// The probabilities around the mode, relative to it, down to where no draw could ever tell.
Masses binomial_masses(int n, double p) {
  constexpr double kNegligible = 1e-19;
  const int mode = std::min(n, static_cast<int>((n + 1) * p));
  Masses masses{mode, {1.0}};
  for (int& k = masses.first; k > 0 && masses.values.back() > kNegligible; --k) {
    masses.values.push_back(masses.values.back() * k * (1 - p) / ((n - k + 1) * p));
  }
  std::ranges::reverse(masses.values);
  for (int k = mode; k < n && masses.values.back() > kNegligible; ++k) {
    masses.values.push_back(masses.values.back() * (n - k) * p / ((k + 1) * (1 - p)));
  }
  return masses;
}

}  // namespace

BinomialTable::BinomialTable(Index max_trials, double p)
    : max_trials_(std::min<Index>(max_trials, kRadix * kRadix * kRadix - 1)), p_(p) {
  for (int place = 0, unit = 1; place < kPlaces; ++place, unit *= kRadix) {
    for (int digit = 0; digit < kRadix && digit * unit <= max_trials_; ++digit) {
      tables_[place][digit] = add_table(digit * unit);
    }
  }
}

bool BinomialTable::thin(Random& random, std::span<Index> counts) const {
  Index most = 0;
  for (const Index count : counts) most = std::max(most, count);
  if (most > max_trials_) {
    for (Index& count : counts) count -= random.binomial(count, p_);
  } else if (most >= kRadix * kRadix) {
    thin_by_table<3>(random, counts);
  } else if (most >= kRadix) {
    thin_by_table<2>(random, counts);
  } else if (most > 0) {
    thin_by_table<1>(random, counts);
  }
  return most > 0;
}

template <int kDigits>
void BinomialTable::thin_by_table(Random& shared, std::span<Index> counts) const {
  Random random = shared;  // a copy stays in registers
  for (Index& count : counts) {
    auto rest = static_cast<std::size_t>(count);
    Index drawn = 0;
    for (int place = 0; place < kDigits; ++place, rest /= kRadix) {
      drawn += look_up(random, tables_[place][rest % kRadix]);
    }
    count -= drawn;
  }
  shared = random;
}

// Walker's alias method: each outcome that is too light for its slot is topped up by a heavy one.
BinomialTable::Table BinomialTable::add_table(int trials) {
  auto [first, masses] = binomial_masses(trials, p_);
  const int count = static_cast<int>(masses.size());
  const double scale = count / std::accumulate(masses.begin(), masses.end(), 0.0);
  const Table table{static_cast<std::uint32_t>(slots_.size()), static_cast<std::uint32_t>(count)};
  std::vector<int> light, heavy;
  for (int i = 0; i < count; ++i) {
    masses[i] *= scale;
    (masses[i] < 1 ? light : heavy).push_back(i);
    slots_.push_back({0, {first + i, first + i}});
  }
  while (!light.empty() && !heavy.empty()) {
    const int taker = light.back(), giver = heavy.back();
    light.pop_back();
    Slot& slot = slots_[table.first_slot + taker];
    slot.threshold = static_cast<std::uint64_t>(masses[taker] * 0x1p64);
    slot.outcomes[1] = first + giver;
    masses[giver] = (masses[giver] - 1) + masses[taker];
    if (masses[giver] < 1) {
      heavy.pop_back();
      light.push_back(giver);
    }
  }
  return table;
}

}  // namespace occamx::pac
