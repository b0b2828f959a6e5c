// Politis and Romano's stationary bootstrap: which rows a resample draws.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/matrix.hpp"

namespace occamx::bootstrap {

/// Row numbers are held in 32 bits.
inline constexpr Index kMaxRows = (Index{1} << 31) - 1;

/// The rows that a resample draws depend on these and on the number of rows alone.
struct Scheme {
  double block_size;  ///< the mean length of a block
  std::uint64_t seed;
};

/// The blocks of one resample. They wrap round the last row; single rows need no `ends`.
struct Blocks {
  std::vector<std::uint32_t> starts, ends;
  double squared_lengths = 0;

  void draw(Index rows, Scheme scheme, Index resample);

  /// Puts single rows in order, by counting, so that a table too large for the cache is streamed.
  void sort(Index rows);
};

}  // namespace occamx::bootstrap
