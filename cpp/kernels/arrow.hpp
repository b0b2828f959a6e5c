// Copies columns in Arrow's memory layout, which polars shares, into a column-major matrix.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/workers.hpp"

namespace occamx::arrow {

/// Arrow's letters for bits, for signed and unsigned integers of 1 to 8 bytes, and for floats.
inline constexpr std::string_view kFormats = "bcCsSiIlLfg";

/// A run of one column's rows.
struct Chunk {
  char format;
  const void* values;
  /// A bit a row, which is clear for a null. Absent if there is no null.
  const std::uint8_t* valid;
  Index offset, length;
  /// Where its first row goes in the output.
  Index target;
};

/// `out` holds doubles if `format` is 'g', and otherwise every chunk has that format. Bits become
/// bools, and nulls, which need an output of floats, NaN.
void gather(std::span<const Chunk> chunks, char format, void* out, Workers& workers);

}  // namespace occamx::arrow
