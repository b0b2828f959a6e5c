#include "kernels/streams/simulate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/random.hpp"
#include "kernels/streams/prefix.hpp"

namespace occamx::streams {
namespace {

// A block of work is one segment of the trials for one batch of the repeats.
constexpr int kSegment = 2048;
constexpr Index kBatch = 256;
constexpr int kStretch = 192;  // tosses handled together: whole words, and at most kRun
static_assert(kStretch <= kRun && kStretch % 64 == 0);

/// 64 tosses that are each 1 with probability exactly p. Every bit position compares its own
/// random binary fraction with p, and about eight digits settle them all.
std::uint64_t toss_word(Random& random, double p) {
  if (p == 1) return ~std::uint64_t{0};
  std::uint64_t ones = 0;
  for (std::uint64_t open = ~ones; open != 0 && p > 0;) {
    const std::uint64_t settled = open & random.bits();
    p *= 2;
    if (p >= 1) {
      ones |= settled;
      p -= 1;
    }
    open ^= settled;
  }
  return ones;
}

constexpr auto kBitsAsBytes = [] {
  std::array<std::uint64_t, 256> table{};
  for (std::uint64_t bits = 0; bits < 256; ++bits) {
    for (int bit = 0; bit < 8; ++bit) table[bits] |= (bits >> bit & 1) << 8 * bit;
  }
  return table;
}();

/// Sums are taken about these centres, so that the variance does not cancel.
double diff_centre(double trials, double p) { return std::floor(std::abs(2 * p - 1) * trials); }
double ratio_centre(double trials, double p) { return std::min(trials - 1, p / (1 - p)); }

/// Sums over the runs of one block, for each trial of its segment.
struct SegmentSums {
  using Row = std::array<double, kSegment + 8>;  // padded so that rows use different cache sets
  Row diff, diff_squared, ratio, ratio_squared, infinite, diff_centres, ratio_centres;
  Index first;
  int count;

  void reset(Index first_trial, Index trials, double p) {
    first = first_trial;
    count = static_cast<int>(std::min<Index>(kSegment, trials - first));
    for (Row* row : {&diff, &diff_squared, &ratio, &ratio_squared, &infinite}) {
      std::fill_n(row->begin(), count, 0.0);
    }
    for (int i = 0; i < count; ++i) {
      diff_centres[i] = diff_centre(first + i + 1, p);
      ratio_centres[i] = ratio_centre(first + i + 1, p);
    }
  }

  void add_run(Random random, double p, double ones) {
    for (int start = 0; start < count; start += kStretch) {
      const int length = std::min(kStretch, count - start);
      alignas(32) std::uint64_t tosses[kStretch / 8];
      for (int word = 0; word * 64 < length; ++word) {
        const std::uint64_t bits = toss_word(random, p);
        for (int i = 0; i < 8; ++i) tosses[word * 8 + i] = kBitsAsBytes[bits >> 8 * i & 255];
      }
      alignas(32) std::uint8_t counts[kStretch];
      running_count(reinterpret_cast<const std::uint8_t*>(tosses), length, counts);
      ones == first + start ? add_stretch<true>(start, length, ones, counts)
                            : add_stretch<false>(start, length, ones, counts);
      ones += counts[length - 1];
    }
  }

  template <bool kNoZeroYet>
  void add_stretch(int start, int length, double before, const std::uint8_t* __restrict counts) {
    const double trials = static_cast<double>(first + start);
    for (int step = 0; step < length; ++step) {
      const int i = start + step;
      const double ones = before + counts[step], zeros = trials + (step + 1) - ones;
      const double gap = std::abs(ones - zeros) - diff_centres[i];
      double odds = ones / zeros - ratio_centres[i];
      if constexpr (kNoZeroYet) {
        infinite[i] += zeros == 0 ? 1.0 : 0.0;
        odds = zeros == 0 ? 0.0 : odds;
      }
      diff[i] += gap;
      diff_squared[i] += gap * gap;
      ratio[i] += odds;
      ratio_squared[i] += odds * odds;
    }
  }

  /// The summary holds raw sums until the end.
  void add_to(const Summary& summary, Index runs) const {
    for (int i = 0; i < count; ++i) {
      summary.diff_mean[first + i] += diff[i];
      summary.diff_sd[first + i] += diff_squared[i];
      summary.ratio_mean[first + i] += ratio[i];
      summary.ratio_sd[first + i] += ratio_squared[i];
      summary.ratio_count[first + i] += runs - infinite[i];
    }
  }
};

void sums_to_moments(double count, double centre, double& sum, double& sum_of_squares) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const double spread = std::max(0.0, sum_of_squares - sum * sum / count);
  sum_of_squares = count > 1 ? std::sqrt(spread / (count - 1)) : kNan;
  sum = count > 0 ? centre + sum / count : kNan;
}

}  // namespace

// Each segment of each run has its own random stream. A cheap first pass counts the ones in every
// segment, so that the second can replay any of them from the right count. Runs go in waves, which
// bounds the table of those counts.
void simulate(Index repeats, double p, std::uint64_t seed, const Summary& summary,
              Workers& workers) {
  const Index trials = std::ssize(summary.diff_mean);
  const Index segments = ceil_div(trials, kSegment);
  const Index wave = std::min(repeats, kBatch * ceil_div(512, segments));
  const auto stream = [&](Index run, Index segment) {
    return Random(seed, run * segments + segment);
  };
  std::vector<Index> ones_before(segments * wave);
  std::vector<std::vector<SegmentSums>> scratch(workers.threads());

  for (Index first = 0; first < repeats; first += wave) {
    const Index runs = std::min(wave, repeats - first);
    const double tosses = static_cast<double>(runs) * trials;
    workers.report(static_cast<double>(first) / repeats);
    workers.for_each(segments - 1, tosses * (p == 0.5 ? 0.03 : 0.3), [&](Index segment, int) {
      for (Index run = 0; run < runs; ++run) {
        Random random = stream(first + run, segment);
        Index ones = 0;
        for (int word = 0; word < kSegment / 64; ++word)
          ones += std::popcount(toss_word(random, p));
        ones_before[(segment + 1) * wave + run] = ones;
      }
    });
    for (Index i = wave; i < segments * wave; ++i) {
      if (i % wave < runs) ones_before[i] += ones_before[i - wave];
    }

    const Index blocks = segments * ceil_div(runs, kBatch);
    const auto batch_start = [&](Index block) { return block / segments * kBatch; };
    const auto batch_end = [&](Index block) { return std::min(runs, batch_start(block) + kBatch); };
    workers.reduce(
        blocks, tosses + 10.0 * runs,
        [&](Index block, int worker) {
          const Index segment = block % segments;
          scratch[worker].resize(1);
          SegmentSums& sums = scratch[worker].front();
          sums.reset(segment * kSegment, trials, p);
          for (Index run = batch_start(block); run < batch_end(block); ++run) {
            sums.add_run(stream(first + run, segment), p, ones_before[segment * wave + run]);
          }
        },
        [&](Index block, int worker) {
          scratch[worker].front().add_to(summary, batch_end(block) - batch_start(block));
          workers.report((first + runs * (block + 1.0) / blocks) / repeats);
        });
  }

  workers.for_each(segments, 5.0 * trials, [&](Index segment, int) {
    for (Index i = segment * kSegment; i < std::min(trials, (segment + 1) * kSegment); ++i) {
      sums_to_moments(repeats, diff_centre(i + 1, p), summary.diff_mean[i], summary.diff_sd[i]);
      sums_to_moments(summary.ratio_count[i], ratio_centre(i + 1, p), summary.ratio_mean[i],
                      summary.ratio_sd[i]);
    }
  });
}

}  // namespace occamx::streams
