// A single-precision copy of the donor rows, laid out to rule most of them out quickly.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/matrix.hpp"
#include "kernels/workers.hpp"

namespace occamx::knn {

/// A tile holds this many consecutive rows, column by column, and then how many values each has.
/// The layout is the same on every core, so a pickled screen loads anywhere.
inline constexpr Index kTileRows = 32;

constexpr Index tile_size(Index columns) { return (columns + 1) * kTileRows; }

/// Screened values are clamped to this size, which can only shrink a difference. Up to kMaxColumns
/// squared differences then add up without overflow.
inline constexpr double kClamp = 0x1p50;
inline constexpr Index kMaxColumns = 1 << 22;

inline float screened(double value, double centre, double factor) {
  return static_cast<float>(std::clamp((value - centre) * factor, -kClamp, kClamp));
}

/// Tiles are stored far from their neighbours. Met in order, the rows of sorted data would each be
/// nearer than the last, and every one would pass the screen.
class TileOrder {
 public:
  explicit TileOrder(Index rows);

  Index tiles() const { return tiles_; }
  Index first_row(Index tile) const { return tile * stride_ % tiles_ * kTileRows; }

 private:
  Index tiles_;
  Index stride_;
};

/// Fills `centres` and `tiles` from row-major `donors`, in which NaN is missing. `factors` weigh
/// the columns. Returns a power of two to multiply them by, which keeps squares within range.
double build_screen(Matrix<const double> donors, std::span<const double> factors,
                    std::span<double> centres, std::span<float> tiles, Workers& workers);

}  // namespace occamx::knn
