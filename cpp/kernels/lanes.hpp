// Arrays that a kernel works through along one axis.
#pragma once

#include <algorithm>

#include "kernels/matrix.hpp"

namespace occamx {

/// An array seen as (outer, length, inner): outer x inner lanes, each `length` long.
struct LaneShape {
  Index outer = 0;
  Index length = 0;
  Index inner = 0;

  Index size() const { return outer * length * inner; }
  /// The position of an element in a C-contiguous array of this shape.
  Index offset(Index slab, Index step, Index lane) const {
    return (slab * length + step) * inner + lane;
  }
};

/// Someone else's array of that shape. Strides count elements of T.
template <class T>
struct Lanes : LaneShape {
  T* data = nullptr;
  Index outer_stride = 0;
  Index step_stride = 0;
  Index inner_stride = 0;

  T* at(Index slab, Index step, Index lane) const {
    return data + slab * outer_stride + step * step_stride + lane * inner_stride;
  }
};

/// Steps [begin, end) of `width` neighbouring lanes of one slab.
struct Tile {
  Index slab, lane, width;
  Index segment, begin, end;
};

/// A tile size for kernels that are bound by writing their output. Threads that share a fresh huge
/// page both clear it, so a large array is cut into few tiles.
inline Index streaming_tile_cells(const LaneShape& shape) {
  return std::clamp<Index>(shape.size() / 8, 1 << 14, 1 << 22);
}

/// Cuts lanes into tiles, and groups the tiles into blocks of work for threads.
class Tiling {
 public:
  Tiling(const LaneShape& shape, Index max_steps, Index max_width)
      : shape_(shape),
        steps_(std::clamp<Index>(shape.length, 1, max_steps)),
        width_(std::clamp<Index>(shape.inner, 1, max_width)),
        segments_(ceil_div(shape.length, steps_)),
        bands_(ceil_div(shape.inner, width_)),
        slabs_per_block_(segments_ * bands_ > 1 ? 1 : ceil_div(kMinBlock, steps_ * width_)) {}

  Index segments() const { return segments_; }
  Index blocks() const { return ceil_div(shape_.outer, slabs_per_block_) * segments_ * bands_; }

  template <class Visit>
  void visit(Index block, Visit on_tile) const {
    const Index lane = block % bands_ * width_;
    const Index segment = block / bands_ % segments_;
    const Index first = block / bands_ / segments_ * slabs_per_block_;
    for (Index slab = first; slab < std::min(shape_.outer, first + slabs_per_block_); ++slab) {
      on_tile(Tile{slab, lane, std::min(width_, shape_.inner - lane), segment, segment * steps_,
                   std::min(shape_.length, (segment + 1) * steps_)});
    }
  }

 private:
  static constexpr Index kMinBlock = 1 << 15;

  LaneShape shape_;
  Index steps_, width_, segments_, bands_, slabs_per_block_;
};

}  // namespace occamx
