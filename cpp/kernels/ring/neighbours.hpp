// Fills from the one nearest of evenly spaced donors, in vectors.
#pragma once

#include <algorithm>

#include "kernels/ring/lane.hpp"
#include "kernels/simd.hpp"

namespace occamx::ring {

inline constexpr int kChunk = 128;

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

}  // namespace occamx::ring
