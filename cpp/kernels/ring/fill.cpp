#include "kernels/ring/fill.hpp"

#include <vector>

#include "kernels/ring/neighbours.hpp"
#include "kernels/ring/windows.hpp"

namespace occamx::ring {
namespace {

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
