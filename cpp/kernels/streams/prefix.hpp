// Running counts of ones, eight tosses to an instruction.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace occamx::streams {

/// The most tosses whose running count fits a byte, in whole vectors.
inline constexpr int kRun = 224;

/// Writes the running count of `count` <= kRun bytes that are 0 or 1. Both buffers are used up to
/// the next multiple of eight.
inline void running_count(const std::uint8_t* tosses, int count, std::uint8_t* ones) {
  static_assert(std::endian::native == std::endian::little);
  // Multiplying by this adds each byte to all later ones.
  constexpr std::uint64_t kEveryByte = 0x0101010101010101;
  std::uint64_t total = 0;
  for (int start = 0; start < count; start += 8) {
    std::uint64_t word;
    std::memcpy(&word, tosses + start, 8);
    const std::uint64_t counts = (word + total) * kEveryByte;
    total += word * kEveryByte >> 56;
    std::memcpy(ones + start, &counts, 8);
  }
}

}  // namespace occamx::streams
