// Fills from any number of donors, at any times.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/ring/fill.hpp"
#include "kernels/ring/lane.hpp"

namespace occamx::ring {

/// Means of a window of k values that only moves forward, in constant time per step. It never
/// subtracts, so a huge or infinite value leaves no trace once the window has passed it.
class SlidingMean {
 public:
  void reset(const double* values, Index k) {
    values_ = values;
    k_ = k;
    // Scaling by a power of two is exact, and keeps sums of huge values finite.
    scale_ = 1.0 / static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(k)));
    suffix_sums_.resize(k);
    pivot_ = 0;
  }

  double at(Index start) {
    if (start >= pivot_) {
      pivot_ = end_ = start + k_;
      double sum = rest_ = -0.0;
      for (Index i = k_; i-- > 0;) suffix_sums_[i] = sum += values_[start + i] * scale_;
    }
    for (; end_ < start + k_; ++end_) rest_ += values_[end_] * scale_;
    return (suffix_sums_[start - pivot_ + k_] + rest_) / (k_ * scale_);
  }

  /// The window at `start`, with its first `count` values swapped for those at `other`.
  double swapped(Index start, Index count, Index other) const {
    double sum = -0.0;
    for (Index i = 0; i < k_; ++i) sum += values_[(i < count ? other : start) + i] * scale_;
    return sum / (k_ * scale_);
  }

 private:
  const double* values_ = nullptr;
  Index k_ = 0, pivot_ = 0, end_ = 0;
  double scale_ = 1, rest_ = 0;
  std::vector<double> suffix_sums_;  // of the k values before the pivot
};

/// Positions, and so distances, along a lane without times.
struct Steps {
  Index operator[](Index i) const { return i; }
};

inline bool later_is_nearer(Index earlier, Index now, Index later) {
  return 2 * static_cast<__int128>(now) > static_cast<__int128>(earlier) + later;
}

inline bool later_is_nearer(double earlier, double now, double later) {
  // Times such as 0.1, 0.2, 0.3 are evenly spaced but for rounding, which must not break the tie.
  const double rounding = 0x1p-52 * std::max(std::abs(earlier), std::abs(later));
  return (now - earlier) - (later - now) > (later <= now || earlier >= now ? 0 : 2 * rounding);
}

/// The general method: a cell's k nearest donors are a window in the list of observed cells.
template <class T>
class WindowFiller {
 public:
  WindowFiller(const Options& options, Workers& workers) : options_(options), workers_(workers) {}

  Shortfall shortfall;

  /// Fills [begin, end), which holds whole gaps and has no observed cell from `observed_end` on.
  void fill(const Lane<T>& lane, Index begin, Index observed_end, Index end) {
    in_pieces(begin, end, [&](Index from, Index to) {
      for (Index i = from; i < to; ++i) lane.out(i) = lane[i];
    });
    std::visit(
        [&]<class Times>(const Times& times) {
          if constexpr (std::is_same_v<Times, std::monostate>) {
            fill_gaps(lane, begin, observed_end, end, Steps{});
          } else {
            fill_gaps(lane, begin, observed_end, end, times);
          }
        },
        options_.times);
  }

 private:
  /// A huge k or gap makes a huge range, which has to look for Ctrl-C as it goes.
  static constexpr Index kPiece = 1 << 16;

  template <class Visit>
  void in_pieces(Index begin, Index end, Visit visit) {
    for (; begin < end; begin += kPiece) {
      visit(begin, std::min(begin + kPiece, end));
      if (begin + kPiece < end) workers_.checkpoint();
    }
  }

  void count_step() {
    if (++steps_ % kPiece == 0) workers_.checkpoint();
  }

  /// Lists up to k donors from `start` in one direction, and any more that share the last one's
  /// time. On a ring, positions run past the ends, for at most one lap.
  template <class Times>
  Index gather(const Lane<T>& lane, Index start, Index direction, const Times& times) {
    const Index n = lane.length;
    const Index reach = options_.ends_join ? n : direction > 0 ? n - start : start + 1;
    Index found = 0;
    for (Index i = start; i != start + direction * reach; i += direction) {
      if (found >= options_.k && (direction > 0 || times[i] != times[positions_.back()])) break;
      count_step();
      const Index cell = i < 0 ? i + n : i >= n ? i - n : i;
      if (lane.missing(cell)) continue;
      positions_.push_back(i);
      values_.push_back(lane[cell]);
      ++found;
    }
    return found;
  }

  void gather_inside(const Lane<T>& lane, Index begin, Index end) {
    Index count = std::ssize(positions_);
    positions_.resize(count + end - begin);
    values_.resize(count + end - begin);
    for (Index i = begin; i < end; ++i) {
      positions_[count] = i;
      values_[count] = lane[i];
      count += !lane.missing(i);
    }
    positions_.resize(count);
    values_.resize(count);
  }

  template <class Times>
  void fill_gaps(const Lane<T>& lane, Index begin, Index observed_end, Index end,
                 const Times& times) {
    positions_.clear();
    values_.clear();
    // Growing by steps would copy a huge list, and not see Ctrl-C meanwhile.
    const Index most = observed_end - begin + 2 * std::min(options_.k, lane.length);
    positions_.reserve(most);
    values_.reserve(most);
    const Index before = gather(lane, begin - 1, -1, times);
    std::ranges::reverse(positions_);
    std::ranges::reverse(values_);
    in_pieces(begin, observed_end, [&](Index from, Index to) { gather_inside(lane, from, to); });
    gather(lane, end, 1, times);
    const Index donors = std::ssize(positions_);
    const Index k = std::min(options_.k, options_.ends_join ? before : donors);
    if (k == 0) {
      shortfall.empty_lane = true;
      return;
    }

    mean_.reset(values_.data(), k);
    const auto time = [&](Index donor) { return times[positions_[donor]]; };
    Index window = 0;
    for (Index next = before, left = before ? positions_[before - 1] : -1; left < end - 1; ++next) {
      const Index right = next < donors ? positions_[next] : lane.length;
      const Index stop = right - left - 1 > options_.max_gap ? 0 : std::min(right, end);
      for (Index i = std::max(left + 1, begin); i < stop; ++i) {
        while (window + k < donors && later_is_nearer(time(window), times[i], time(window + k))) {
          ++window;
        }
        const bool splits_a_tie = window > 0 && time(window - 1) == time(window);
        const double mean = splits_a_tie ? mean_of_earliest(window, k, times) : mean_.at(window);
        shortfall.undefined_mean |= std::isnan(mean);
        lane.out(i) = static_cast<T>(mean);
        count_step();
      }
      left = right;
    }
  }

  /// The window starts among donors that share a time: the earliest of those win the tie.
  template <class Times>
  double mean_of_earliest(Index window, Index k, const Times& times) const {
    if (k > 1000) workers_.checkpoint();  // unlike the sliding mean, this takes k steps
    const auto time = [&](Index position) { return times[position]; };
    const auto tied = std::ranges::equal_range(positions_, time(positions_[window]), {}, time);
    const Index count = std::min<Index>(k, tied.end() - positions_.begin() - window);
    return mean_.swapped(window, count, tied.begin() - positions_.begin());
  }

  const Options& options_;
  Workers& workers_;
  std::vector<Index> positions_;
  std::vector<double> values_;
  SlidingMean mean_;
  std::uint64_t steps_ = 0;
};

}  // namespace occamx::ring
