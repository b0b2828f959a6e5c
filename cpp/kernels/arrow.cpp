#include "kernels/arrow.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>
#include <vector>

namespace occamx::arrow {
namespace {

constexpr Index kBlock = 1 << 18;

bool bit(const std::uint8_t* bits, Index i) { return bits[i / 8] >> i % 8 & 1; }

/// Visits [begin, end) by whole bytes of a bitmap where it can, and by single bits at the edges.
template <class OnBit, class OnByte>
void by_bytes(Index begin, Index end, OnBit on_bit, OnByte on_byte) {
  for (; begin < end && begin % 8 != 0; ++begin) on_bit(begin);
  for (; begin + 8 <= end; begin += 8) on_byte(begin);
  for (; begin < end; ++begin) on_bit(begin);
}

template <class T>
constexpr auto kUnpacked = [] {
  std::array<std::array<T, 8>, 256> table{};
  for (int i = 0; i < 256 * 8; ++i) table[i / 8][i % 8] = i / 8 >> i % 8 & 1;
  return table;
}();

template <class Source, class Target>
void copy(const Chunk& chunk, Target* out) {
  const Index begin = chunk.offset, end = begin + chunk.length;
  const auto* bytes = static_cast<const std::uint8_t*>(chunk.values);
  const auto cell = [=](Index i) { return out + (i - begin); };
  if constexpr (std::is_same_v<Source, bool>) {
    by_bytes(
        begin, end, [=](Index i) { *cell(i) = bit(bytes, i); },
        [=](Index i) { std::memcpy(cell(i), &kUnpacked<Target>[bytes[i >> 3]], 8 * sizeof *out); });
  } else {
    for (Index i = begin; i < end; ++i) {
      Source value;
      std::memcpy(&value, bytes + i * sizeof value, sizeof value);
      *cell(i) = static_cast<Target>(value);
    }
  }
  if constexpr (std::is_floating_point_v<Target>) {
    if (!chunk.valid) return;
    // Setting every bit makes a NaN of any value, with no branch on the data.
    using Word = std::conditional_t<sizeof(Target) == 8, std::uint64_t, std::uint32_t>;
    const auto hide = [=](Index i, Word valid) {
      *cell(i) = std::bit_cast<Target>(std::bit_cast<Word>(*cell(i)) | (valid - 1));
    };
    by_bytes(
        begin, end, [&](Index i) { hide(i, bit(chunk.valid, i)); },
        [&, valid = chunk.valid](Index i) {
          const std::array<Word, 8> rows = kUnpacked<Word>[valid[i >> 3]];
          for (int row = 0; row < 8; ++row) hide(i + row, rows[row]);
        });
  }
}

template <class Source>
void copy_from(const Chunk& chunk, char format, void* out) {
  format == 'g' ? copy<Source>(chunk, static_cast<double*>(out) + chunk.target)
                : copy<Source>(chunk, static_cast<Source*>(out) + chunk.target);
}

constexpr std::array kCopiers = {
    copy_from<bool>,          copy_from<std::int8_t>,   copy_from<std::uint8_t>,
    copy_from<std::int16_t>,  copy_from<std::uint16_t>, copy_from<std::int32_t>,
    copy_from<std::uint32_t>, copy_from<std::int64_t>,  copy_from<std::uint64_t>,
    copy_from<float>,         copy_from<double>};
static_assert(kCopiers.size() == kFormats.size());

}  // namespace

void gather(std::span<const Chunk> chunks, char format, void* out, Workers& workers) {
  std::vector<Chunk> blocks;
  Index cells = 0;
  for (const Chunk& chunk : chunks) {
    for (Index done = 0; done < chunk.length; done += kBlock) {
      blocks.push_back({chunk.format, chunk.values, chunk.valid, chunk.offset + done,
                        std::min(kBlock, chunk.length - done), chunk.target + done});
    }
    cells += chunk.length;
  }
  workers.for_each(std::ssize(blocks), cells * (format == 'b' ? 0.03 : 0.3), [&](Index i, int) {
    kCopiers[kFormats.find(blocks[i].format)](blocks[i], format, out);
  });
}

}  // namespace occamx::arrow
