#include "kernels/pac/tally.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/simd.hpp"

namespace occamx::pac {
namespace {

constexpr Index kMaxBins = 1 << 20;
constexpr double kNanosecondsPerBlock = 200'000;

Tally empty_tally(std::size_t size) {
  const std::vector<double> zeros(size);
  return {{}, {zeros, zeros, zeros, zeros}, zeros, {}};
}

/// One thread's copy of the process, and the sums of its current block.
struct Runner {
  Trials trials;
  std::vector<double> survivors;
  Tally sums;

  void run(Random& random, Index count, std::span<const double> centre) {
    const Index size = std::ssize(centre);
    survivors.assign(count * size, 0.0);
    const auto alive = Matrix<double>::row_major(survivors.data(), count, size);
    trials(random, alive);
    Index round = 0;
    for (; round + simd::kLanes<double> <= size; round += simd::kLanes<double>) {
      add<simd::Doubles>(alive, round, centre);
    }
    for (; round < size; ++round) add<double>(alive, round, centre);
    for (Index i = 0; i < count; ++i) sums.last_round.add(static_cast<Index>(alive(i, size - 1)));
  }

  /// Adds as many rounds as `Rounds` holds.
  template <class Rounds>
  void add(Matrix<const double> alive, Index round, std::span<const double> centre) {
    const auto load = [](const double& first) {
      Rounds values;
      std::memcpy(&values, &first, sizeof values);
      return values;
    };
    const Rounds typical = load(centre[round]);
    Rounds powers[4]{}, any{};
    for (Index trial = 0; trial < alive.rows; ++trial) {
      const Rounds count = load(alive(trial, round));
      const Rounds excess = count - typical, square = excess * excess;
      powers[0] += excess;
      powers[1] += square;
      powers[2] += square * excess;
      powers[3] += square * square;
      any += count > 0 ? 1.0 : 0.0;
    }
    const auto add_to = [&](std::vector<double>& total, Rounds part) {
      part += load(total[round]);
      std::memcpy(&total[round], &part, sizeof part);
    };
    for (int i = 0; i < 4; ++i) add_to(sums.power_sums[i], powers[i]);
    add_to(sums.trials_with_any, any);
  }
};

void move_sums(std::vector<double>& part, std::vector<double>& total) {
  for (std::size_t i = 0; i < total.size(); ++i) total[i] += std::exchange(part[i], 0.0);
}

void widen(Histogram& histogram) {
  std::vector<Index>& counts = histogram.counts;
  for (std::size_t bin = 1; bin < counts.size(); ++bin) {
    counts[bin / 2] += std::exchange(counts[bin], 0);
  }
  counts.resize((counts.size() + 1) / 2);
  ++histogram.shift;
}

void merge(const Histogram& part, Histogram& total) {
  while (total.shift < part.shift) widen(total);
  for (Index bin = 0; bin < std::ssize(part.counts); ++bin) {
    total.add(bin << part.shift, part.counts[bin]);
  }
}

}  // namespace

void Histogram::add(Index value, Index count) {
  while (value >> shift >= kMaxBins) widen(*this);
  const Index bin = value >> shift;
  if (bin >= std::ssize(counts)) counts.resize(bin + 1);
  counts[bin] += count;
}

Tally tally(const Trials& trials, double nanoseconds, const Plan& plan, Workers& workers) {
  const Index size = plan.rounds + 1;
  Tally total = empty_tally(size);
  total.centre.resize(size);
  Random pilot(plan.seed, ~std::uint64_t{0});
  trials(pilot, Matrix<double>::row_major(total.centre.data(), 1, size));

  nanoseconds += 20 + 2.0 * size;
  const Index per_block = std::max<Index>(1, kNanosecondsPerBlock / nanoseconds);
  std::vector<std::optional<Runner>> runners(workers.threads());
  const auto run = [&](Index block, int worker) {
    std::optional<Runner>& runner = runners[worker];
    if (!runner) runner = Runner{trials, {}, empty_tally(size)};
    Random random(plan.seed, block);
    const Index count = std::min(per_block, plan.trials - block * per_block);
    for (Index done = 0; done < count; done += kMaxTrialsAtOnce) {
      runner->run(random, std::min(kMaxTrialsAtOnce, count - done), total.centre);
    }
  };
  const auto collect = [&](Index, int worker) {
    Tally& part = runners[worker]->sums;
    for (int i = 0; i < 4; ++i) move_sums(part.power_sums[i], total.power_sums[i]);
    move_sums(part.trials_with_any, total.trials_with_any);
  };
  workers.reduce((plan.trials - 1) / per_block + 1, nanoseconds * plan.trials, run, collect);
  for (const std::optional<Runner>& runner : runners) {
    if (runner) merge(runner->sums.last_round, total.last_round);
  }
  return total;
}

}  // namespace occamx::pac
