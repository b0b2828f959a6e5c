#include "kernels/pac/tally.hpp"

#include <algorithm>
#include <optional>
#include <utility>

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
  Trial trial;
  std::vector<double> survivors;
  Tally sums;

  void run(Random& random, const double* __restrict centre) {
    std::ranges::fill(survivors, 0.0);
    trial(random, survivors);
    const double* __restrict alive = survivors.data();
    double* __restrict any = sums.trials_with_any.data();
    auto& [first, second, third, fourth] = sums.power_sums;
#pragma omp simd
    for (std::size_t round = 0; round < survivors.size(); ++round) {
      const double excess = alive[round] - centre[round], square = excess * excess;
      first[round] += excess;
      second[round] += square;
      third[round] += square * excess;
      fourth[round] += square * square;
      any[round] += alive[round] > 0 ? 1.0 : 0.0;
    }
    sums.last_round.add(static_cast<Index>(survivors.back()));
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

Tally tally(const Trial& trial, double nanoseconds, const Plan& plan, Workers& workers) {
  const std::size_t size = plan.rounds + 1;
  Tally total = empty_tally(size);
  total.centre.resize(size);
  Random pilot(plan.seed, ~std::uint64_t{0});
  trial(pilot, total.centre);

  nanoseconds += 20 + 2.0 * size;
  const Index per_block = std::max<Index>(1, kNanosecondsPerBlock / nanoseconds);
  std::vector<std::optional<Runner>> runners(workers.threads());
  workers.reduce((plan.trials - 1) / per_block + 1, nanoseconds * plan.trials,
                 [&](Index block, int worker) {
                   std::optional<Runner>& runner = runners[worker];
                   if (!runner)
                     runner = Runner{trial, std::vector<double>(size), empty_tally(size)};
                   Random random(plan.seed, block);
                   for (Index left = std::min(per_block, plan.trials - block * per_block); left > 0;
                        --left) {
                     runner->run(random, total.centre.data());
                   }
                 },
                 [&](Index, int worker) {
                   Tally& part = runners[worker]->sums;
                   for (int i = 0; i < 4; ++i) move_sums(part.power_sums[i], total.power_sums[i]);
                   move_sums(part.trials_with_any, total.trials_with_any);
                 });
  for (const std::optional<Runner>& runner : runners) {
    if (runner) merge(runner->sums.last_round, total.last_round);
  }
  return total;
}

}  // namespace occamx::pac
