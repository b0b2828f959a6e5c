#include "kernels/ring.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/simd.hpp"

namespace occamx::ring {
namespace {

template <class T>
struct Lane {
  const T* values;
  Index stride;
  T* target;
  Index target_stride;
  Index length;

  T operator[](Index i) const { return values[i * stride]; }
  T& out(Index i) const { return target[i * target_stride]; }
  bool missing(Index i) const { return std::isnan((*this)[i]); }

  Index next_observed(Index i, Index end) const {
    while (i < end && missing(i)) ++i;
    return i;
  }

  void set(Index begin, Index end, T value) const {
    for (Index i = begin; i < end; ++i) out(i) = value;
  }
};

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

bool later_is_nearer(Index earlier, Index now, Index later) {
  return 2 * static_cast<__int128>(now) > static_cast<__int128>(earlier) + later;
}

bool later_is_nearer(double earlier, double now, double later) {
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

constexpr int kChunk = 128;

/// Gives each cell the first observed value within kRadius of it, with no branch on the data.
/// Returns whether any cell is still missing.
template <int kRadius, class T>
bool fill_from_neighbours(const T* __restrict values, int count, T* __restrict out) {
  if constexpr (kRadius > 1) {  // where gaps are few, a smaller radius is enough and is faster
    if (!fill_from_neighbours<kRadius - 1>(values, count, out)) return false;
  }
  const auto nearest = [](auto cell) {
    auto value = cell(0);
    for (int distance = 1; distance <= kRadius; ++distance) {
      const auto earlier = cell(-distance), later = cell(distance);
      value = value == value ? value : earlier == earlier ? earlier : later;
    }
    return value;
  };
  int i = 0;
  decltype(simd::Vector<T>{} != 0) missing{};
  for (; i + simd::kLanes<T> <= count; i += simd::kLanes<T>) {
    const auto filled = nearest([&](int offset) { return simd::load(values + i + offset); });
    simd::store(out + i, filled);
    missing |= filled != filled;
  }
  bool left_over = simd::sum(missing) != 0;
  for (; i < count; ++i) {
    out[i] = nearest([&](int offset) { return values[i + offset]; });
    left_over |= std::isnan(out[i]);
  }
  return left_over;
}

/// The same for strided lanes and at their ends, through contiguous copies.
template <int kRadius, class T>
bool fill_chunk(const Lane<T>& lane, Index start, int count) {
  const bool inside = start >= kRadius && start + count + kRadius <= lane.length;
  if (inside && lane.stride == 1 && lane.target_stride == 1) {
    return fill_from_neighbours<kRadius>(lane.values + start, count, lane.target + start);
  }
  T values[kChunk + 2 * kRadius], out[kChunk];
  for (int i = 0; i < count; ++i) values[kRadius + i] = lane[start + i];
  for (int i = 0; i < kRadius; ++i) {
    values[i] = lane[std::max<Index>(start - kRadius + i, 0)];
    values[kRadius + count + i] = lane[std::min(start + count + i, lane.length - 1)];
  }
  const bool left_over = fill_from_neighbours<kRadius>(values + kRadius, count, out);
  for (int i = 0; i < count; ++i) lane.out(start + i) = out[i];
  return left_over;
}

/// The fast method for k = 1 without times, on [begin, end): `begin` is observed, and so is `end`
/// or the cell before it. Only a gap longer than 2 kRadius, which is rare, needs a branch.
template <int kRadius, class T>
void fill_between(const Lane<T>& lane, Index begin, Index end, Index max_gap) {
  while (begin < end) {
    const int count = static_cast<int>(std::min<Index>(kChunk, end - begin));
    Index i = fill_chunk<kRadius>(lane, begin, count) ? begin : begin + count;
    for (begin += count; i < begin; ++i) {
      if (!std::isnan(lane.out(i))) continue;
      const Index left = i - kRadius - 1, right = lane.next_observed(i + kRadius + 1, end);
      const Index middle = (left + right) / 2 + 1;
      if (right - left - 1 > max_gap) {
        lane.set(left + 1, right, lane[i]);
      } else {
        lane.set(i, middle, lane[left]);
        lane.set(middle, right, lane[right]);
      }
      begin = std::max(begin, right);
      i = right - 1;
    }
  }
}

bool copies_nearest_step(const Options& options) {
  return options.k == 1 && std::holds_alternative<std::monostate>(options.times);
}

/// A segment owns the cells from its first observed one up to the next segment's. Each gap then has
/// one owner, however many segments it spans.
template <class T>
void fill_segment(const Lane<T>& lane, const Tile& tile, const Options& options,
                  WindowFiller<T>& windows) {
  const Index first = lane.next_observed(tile.begin, tile.end);
  if (first == tile.end && tile.begin > 0) return;
  const Index begin = tile.begin == 0 ? 0 : first;
  const Index end = lane.next_observed(tile.end, lane.length);
  if (!copies_nearest_step(options) || first == tile.end) {
    return windows.fill(lane, begin, tile.end, end);
  }

  Index inner_end = end;
  if (end == lane.length) {
    for (inner_end = tile.end; lane.missing(inner_end - 1);) --inner_end;
  }
  if (begin < first) windows.fill(lane, begin, begin, first);
  if (options.max_gap >= 4) {
    fill_between<2>(lane, first, inner_end, options.max_gap);
  } else if (options.max_gap >= 2) {
    fill_between<1>(lane, first, inner_end, options.max_gap);
  } else {
    fill_between<0>(lane, first, inner_end, options.max_gap);
  }
  if (inner_end < end) windows.fill(lane, inner_end, inner_end, end);
}

}  // namespace

template <class T>
Shortfall fill(const Lanes<const T>& values, const Options& options, T* out, Workers& workers) {
  // Tiles fit the cache if they are gone over more than once: by interleaved lanes, or for donors.
  constexpr Index kWidth = 16, kCachedCells = 1 << 14;
  const bool one_pass = copies_nearest_step(options) && values.inner == 1;
  const Index steps = one_pass ? streaming_tile_cells(values)
                               : kCachedCells / std::clamp<Index>(values.inner, 1, kWidth);
  const Tiling tiling(values, std::max(steps, options.k), kWidth);
  std::vector<WindowFiller<T>> fillers(workers.threads(), WindowFiller<T>(options, workers));
  workers.for_each(
      tiling.blocks(), values.size() * (one_pass ? 0.5 : 2), [&](Index block, int worker) {
        tiling.visit(block, [&](const Tile& tile) {
          for (Index j = tile.lane; j < tile.lane + tile.width; ++j) {
            const Lane<T> lane{values.at(tile.slab, 0, j), values.step_stride,
                               out + values.offset(tile.slab, 0, j), values.inner, values.length};
            fill_segment(lane, tile, options, fillers[worker]);
          }
        });
      });
  Shortfall all;
  for (const WindowFiller<T>& filler : fillers) {
    all.empty_lane |= filler.shortfall.empty_lane;
    all.undefined_mean |= filler.shortfall.undefined_mean;
  }
  return all;
}

template Shortfall fill(const Lanes<const float>&, const Options&, float*, Workers&);
template Shortfall fill(const Lanes<const double>&, const Options&, double*, Workers&);

}  // namespace occamx::ring
