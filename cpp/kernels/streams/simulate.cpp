#include "kernels/streams/simulate.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/random.hpp"
#include "kernels/streams/counter.hpp"

namespace occamx::streams {
namespace {

// A block of work is one segment of the trials for one batch of the repeats.
constexpr int kSegment = 2048;
constexpr Index kBatch = 256;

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

/// Sums are taken about these centres, so that the variance does not cancel.
double diff_centre(double trials, double p) { return std::floor(std::abs(2 * p - 1) * trials); }
double ratio_centre(double trials, double p) { return std::min(trials - 1, p / (1 - p)); }

using simd::Doubles;
constexpr int kLanes = simd::kLanes<double>;

/// Sums over the runs of one block, for each trial of its segment.
class SegmentSums {
 public:
  void reset(Index first, Index trials, double p) {
    first_ = first;
    count_ = static_cast<int>(std::min<Index>(kSegment, trials - first));
    sums_.assign(ceil_div(count_, kLanes), Sums{});
    for (int i = 0; i < count_; ++i) {
      sums_[i / kLanes].diff_centre[i % kLanes] = diff_centre(first + i + 1, p);
      sums_[i / kLanes].ratio_centre[i % kLanes] = ratio_centre(first + i + 1, p);
    }
  }

  void add_run(Random random, double p, double ones) {
    Counter<double> counter(ones, first_);
    Sums* sums = sums_.data();
    for (int start = 0; start < count_; start += 64) {
      const bool no_zero_yet = counter.ones() == first_ + start;
      const int length = std::min(64, count_ - start);
      std::uint64_t bits = toss_word(random, p);
      for (int i = 0; i < length; i += kLanes, bits >>= kLanes, ++sums) {
        const auto step = counter.next(bits);
        const Doubles zeros = step.trials - step.ones, lead = step.ones - zeros;
        const Doubles diff = (lead > -lead ? lead : -lead) - sums->diff_centre;
        Doubles ratio = step.ones / zeros - sums->ratio_centre;
        if (no_zero_yet) {
          sums->infinite += zeros == 0 ? 1.0 : 0.0;
          ratio = zeros == 0 ? 0.0 : ratio;
        }
        sums->diff += diff;
        sums->diff_squared += diff * diff;
        sums->ratio += ratio;
        sums->ratio_squared += ratio * ratio;
      }
    }
  }

  /// The summary holds raw sums until the end.
  void add_to(const Summary& summary, Index runs) const {
    for (int i = 0; i < count_; ++i) {
      const Sums& sums = sums_[i / kLanes];
      const int lane = i % kLanes;
      summary.diff_mean[first_ + i] += sums.diff[lane];
      summary.diff_sd[first_ + i] += sums.diff_squared[lane];
      summary.ratio_mean[first_ + i] += sums.ratio[lane];
      summary.ratio_sd[first_ + i] += sums.ratio_squared[lane];
      summary.ratio_count[first_ + i] += runs - sums.infinite[lane];
    }
  }

 private:
  struct Sums {
    Doubles diff, diff_squared, ratio, ratio_squared, infinite, diff_centre, ratio_centre;
  };

  std::vector<Sums> sums_;
  Index first_ = 0;
  int count_ = 0;
};

void sums_to_moments(double count, double centre, double& sum, double& sum_of_squares) {
  const double spread = std::max(0.0, sum_of_squares - sum * sum / count);
  sum_of_squares = count > 1 ? std::sqrt(spread / (count - 1)) : kNaN;
  sum = count > 0 ? centre + sum / count : kNaN;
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
  std::vector<SegmentSums> scratch(workers.threads());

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
    for (Index row = wave; row < segments * wave; row += wave) {
      for (Index run = 0; run < runs; ++run)
        ones_before[row + run] += ones_before[row - wave + run];
      workers.checkpoint();
    }

    const Index blocks = segments * ceil_div(runs, kBatch);
    const auto batch_start = [&](Index block) { return block / segments * kBatch; };
    const auto batch_end = [&](Index block) { return std::min(runs, batch_start(block) + kBatch); };
    workers.reduce(
        blocks, tosses + 10.0 * runs,
        [&](Index block, int worker) {
          const Index segment = block % segments;
          SegmentSums& sums = scratch[worker];
          sums.reset(segment * kSegment, trials, p);
          for (Index run = batch_start(block); run < batch_end(block); ++run) {
            sums.add_run(stream(first + run, segment), p, ones_before[segment * wave + run]);
          }
        },
        [&](Index block, int worker) {
          scratch[worker].add_to(summary, batch_end(block) - batch_start(block));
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
