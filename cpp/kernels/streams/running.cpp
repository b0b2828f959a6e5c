#include "kernels/streams/running.hpp"

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <type_traits>
#include <vector>

#include "kernels/elementwise.hpp"
#include "kernels/streams/counter.hpp"

namespace occamx::streams {
namespace {

using Byte = std::uint8_t;

/// Tosses are read this many at a time, which is also the most lanes in a tile.
constexpr int kBatch = 4096;

template <class T, bool kIsBool = false>
bool read_as(const char* source, Index stride, int count, Byte* __restrict tosses) {
  T packed[kBatch];
  if (stride != sizeof(T)) {  // so that the checks below vectorise
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) std::memcpy(packed + i, source + i * stride, sizeof(T));
    source = reinterpret_cast<const char*>(packed);
  }
  std::conditional_t<sizeof(T) == 1, Byte, unsigned> wrong = 0;
  for (int i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, source + i * sizeof value, sizeof value);
    tosses[i] = value != 0;
    wrong |= (value != 0) & (value != 1);
  }
  return kIsBool || !wrong;
}

/// Presents tiles of any encoding and strides as batches of bytes.
class Reader {
 public:
  explicit Reader(const Tosses& tosses)
      : bytes_(tosses.bytes), read_(kReaders[static_cast<int>(tosses.encoding)]) {}

  bool all_binary() const { return all_binary_; }

  /// Calls use(first step, steps, tosses as steps x width) through the tile.
  template <class Use>
  void scan(const Tile& tile, Use use) {
    alignas(32) Byte tosses[kBatch];
    const int width = static_cast<int>(tile.width);
    const Index batch = width == 1 ? kBatch : kBatch / width;
    for (Index step = tile.begin; step < tile.end; step += batch) {
      const int steps = static_cast<int>(std::min(batch, tile.end - step));
      if (!read(bytes_.at(tile.slab, step, tile.lane), steps, width, tosses)) all_binary_ = false;
      use(step, steps, tosses);
    }
  }

 private:
  using Read = bool (*)(const char*, Index, int, Byte*);
  static constexpr Read kReaders[] = {
      read_as<Byte, true>,    read_as<Byte>,  read_as<std::uint16_t>, read_as<std::uint32_t>,
      read_as<std::uint64_t>, read_as<float>, read_as<double>};

  bool read(const char* source, int steps, int width, Byte* tosses) const {
    if (width == 1) return read_(source, bytes_.step_stride, steps, tosses);
    if (bytes_.step_stride == width * bytes_.inner_stride) {
      return read_(source, bytes_.inner_stride, steps * width, tosses);
    }
    bool binary = true;
    for (int step = 0; step < steps; ++step) {
      binary &= read_(source + step * bytes_.step_stride, bytes_.inner_stride, width,
                      tosses + step * width);
    }
    return binary;
  }

  Lanes<const char> bytes_;
  Read read_;
  std::atomic<bool> all_binary_ = true;
};

/// Cutting a lane costs a pass to count its ones, which short jobs do not repay.
Tiling tile_for_threads(const LaneShape& shape, double nanoseconds) {
  const Index width = std::clamp<Index>(shape.inner, 1, kBatch);
  const Index cells = nanoseconds < 120'000 ? shape.size() : streaming_tile_cells(shape);
  return {shape, std::max<Index>(std::max<Index>(cells, 1 << 16) / width, 512), kBatch};
}

double nanoseconds_to_read(const Tosses& tosses) {
  const Lanes<const char>& bytes = tosses.bytes;
  const Index stride = std::abs(bytes.inner == 1 ? bytes.step_stride : bytes.inner_stride);
  return bytes.size() * (stride == 1 ? 0.03 : 0.25);
}

/// The ones before each segment of each lane, which lets threads start in the middle of a lane.
class SegmentStarts {
 public:
  SegmentStarts(const Tosses& tosses, const Tiling& tiling, Reader& reader, Workers& workers)
      : earlier_(tosses.earlier_ones),
        shape_{tosses.bytes.outer, std::max<Index>(tiling.segments() - 1, 0), tosses.bytes.inner},
        ones_(shape_.size()) {
    if (ones_.empty()) return;
    workers.for_each(tiling.blocks(), nanoseconds_to_read(tosses), [&](Index block, int) {
      tiling.visit(block, [&](const Tile& tile) {
        if (tile.segment < shape_.length) count(tile, reader);
      });
    });
    for (Index slab = 0; slab < shape_.outer; ++slab) {
      for (Index i = shape_.offset(slab, 1, 0); i < shape_.offset(slab + 1, 0, 0); ++i) {
        ones_[i] += ones_[i - shape_.inner];
      }
    }
  }

  Index at(const Tile& tile, Index lane) const {
    lane += tile.lane;
    return (earlier_.empty() ? 0 : earlier_[tile.slab * shape_.inner + lane]) +
           (tile.segment == 0 ? 0 : ones_[shape_.offset(tile.slab, tile.segment - 1, lane)]);
  }

 private:
  void count(const Tile& tile, Reader& reader) {
    Index* __restrict ones = &ones_[shape_.offset(tile.slab, tile.segment, tile.lane)];
    const int width = static_cast<int>(tile.width);
    reader.scan(tile, [&](Index, int steps, const Byte* tosses) {
      if (width == 1) {
        std::uint16_t total = 0;
        for (int step = 0; step < steps; ++step) total += tosses[step];
        *ones += total;
        return;
      }
      for (int step = 0; step < steps; ++step) {
        for (int lane = 0; lane < width; ++lane) ones[lane] += tosses[step * width + lane];
      }
    });
  }

  std::span<const Index> earlier_;
  LaneShape shape_;
  std::vector<Index> ones_;
};

/// Eight bytes that are each 0 or 1, as the low bits of a word.
std::uint64_t pack_bits(const Byte* tosses) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bytes;
  std::memcpy(&bytes, tosses, sizeof bytes);
  return bytes * 0x0102040810204080 >> 56;
}

/// A lane that is contiguous in the output: vectors run along it. Returns the new count of ones.
template <class Number, class Statistic>
Number write_along(const Byte* tosses, int steps, Number trials, Number ones, Statistic statistic,
                   Number* __restrict out) {
  Counter<Number> counter(ones, trials);
  int i = 0;
  for (; i + 8 <= steps; i += 8) {
    const std::uint64_t bits = pack_bits(tosses + i);
    for (int lane = 0; lane < 8; lane += counter.kLanes) {
      const auto step = counter.next(bits >> lane);
      simd::store(out + i + lane, statistic(step.ones, step.trials, step.toss));
    }
  }
  for (ones = counter.ones(); i < steps; ++i) {
    ones += tosses[i];
    out[i] = statistic(ones, trials + (i + 1), tosses[i]);
  }
  return ones;
}

/// One step of neighbouring lanes: vectors run across them.
template <class Number, class Statistic>
void write_across(const Byte* __restrict tosses, int width, Number trials, Number* __restrict ones,
                  Statistic statistic, Number* __restrict out) {
  for (int lane = 0; lane < width; ++lane) {
    ones[lane] += tosses[lane];
    out[lane] = statistic(ones[lane], trials, tosses[lane]);
  }
}

/// Writes statistic(ones, trials, toss), which takes scalars or vectors, for every cell at about
/// `cost` nanoseconds each.
template <class Number, class Statistic>
bool sweep(const Tosses& tosses, Statistic statistic, double cost, Number* out, Workers& workers) {
  const LaneShape& shape = tosses.bytes;
  const double nanoseconds = cost * shape.size() + nanoseconds_to_read(tosses);
  const Tiling tiling = tile_for_threads(shape, nanoseconds);
  Reader reader(tosses);
  const SegmentStarts starts(tosses, tiling, reader, workers);
  workers.for_each(tiling.blocks(), nanoseconds, [&](Index block, int) {
    alignas(32) Number ones[kBatch];
    tiling.visit(block, [&](const Tile& tile) {
      const int width = static_cast<int>(tile.width);
      for (int lane = 0; lane < width; ++lane) ones[lane] = starts.at(tile, lane);
      reader.scan(tile, [&](Index step, int steps, const Byte* batch) {
        const Number trials = tosses.earlier_trials + step;
        Number* target = out + shape.offset(tile.slab, step, tile.lane);
        if (shape.inner == 1) {
          ones[0] = write_along(batch, steps, trials, ones[0], statistic, target);
          return;
        }
        for (int row = 0; row < steps; ++row) {
          write_across(batch + row * width, width, trials + (row + 1), ones, statistic,
                       target + row * shape.inner);
        }
      });
    });
  });
  return reader.all_binary();
}

/// Running sums in place, in lane order so that the bits do not depend on threads or on chunks.
void accumulate(const LaneShape& shape, std::span<const double> earlier, double* values,
                Workers& workers) {
  const Tiling tiling(shape, std::numeric_limits<Index>::max(), kBatch);
  workers.for_each(tiling.blocks(), shape.size(), [&](Index block, int) {
    tiling.visit(block, [&](const Tile& tile) {
      double* row = values + shape.offset(tile.slab, 0, tile.lane);
      for (Index lane = 0; lane < tile.width && !earlier.empty(); ++lane) {
        row[lane] += earlier[tile.slab * shape.inner + tile.lane + lane];
      }
      double total = *row;
      for (Index step = 1; step < shape.length; ++step) {
        if (step % (1 << 14) == 0) workers.checkpoint();
        row += shape.inner;
        if (tile.width == 1) {
          *row = total += *row;
        } else {
          for (Index lane = 0; lane < tile.width; ++lane) row[lane] += row[lane - shape.inner];
        }
      }
    });
  });
}

}  // namespace

bool all_binary(const Tosses& tosses, Workers& workers) {
  if (tosses.encoding == Encoding::kBool) return true;
  const Tiling tiling = tile_for_threads(tosses.bytes, nanoseconds_to_read(tosses));
  Reader reader(tosses);
  workers.for_each(tiling.blocks(), nanoseconds_to_read(tosses), [&](Index block, int) {
    tiling.visit(block, [&](const Tile& tile) { reader.scan(tile, [](Index, int, Byte*) {}); });
  });
  return reader.all_binary();
}

bool running_diff(const Tosses& tosses, Index* out, Workers& workers) {
  const auto diff = [](auto ones, auto trials, auto) {
    const auto lead = ones + ones - trials;
    return lead < 0 ? -lead : lead;
  };
  return sweep(tosses, diff, 0.25, out, workers);
}

bool running_ratio(const Tosses& tosses, double* out, Workers& workers) {
  const auto ratio = [](auto ones, auto trials, auto) { return ones / (trials - ones); };
  return sweep(tosses, ratio, 0.5, out, workers);
}

// Each toss multiplies the Bayes factor by its predictive probability over its probability under p.
// Summing those logs stays accurate where a difference of log-gamma functions would cancel.
bool running_log_bayes_factor(const Tosses& tosses, double p, double a, double b,
                              std::span<const double> earlier, double* out, Workers& workers) {
  const auto factor = [=](auto ones, auto trials, auto toss) {
    const auto alike = toss != 0 ? a + (ones - 1) : b + (trials - ones - 1);
    return alike / ((a + b + (trials - 1)) * (toss != 0 ? p : 1 - p));
  };
  if (!sweep(tosses, factor, 0.7, out, workers)) return false;
  const Index size = tosses.bytes.size();
  constexpr Index kBlock = 1 << 15;
  workers.for_each(ceil_div(size, kBlock), 2.0 * size, [&](Index block, int) {
    log_in_place({out + block * kBlock, out + std::min(size, (block + 1) * kBlock)});
  });
  accumulate(tosses.bytes, earlier, out, workers);
  return true;
}

}  // namespace occamx::streams
