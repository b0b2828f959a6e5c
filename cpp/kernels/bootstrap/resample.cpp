#include "kernels/bootstrap/resample.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <vector>

#include "kernels/simd.hpp"

namespace occamx::bootstrap {
namespace {

constexpr Index kSlabBytes = 16 << 20;
constexpr Index kRowsPerTask = 1 << 18;
constexpr Index kMaxResamplesPerTask = 32;

/// One row of a tile of columns. It is a cache line, so a random draw wastes none of its fetch.
template <class Real>
struct alignas(64) Line {
  static constexpr Index kWidth = 64 / sizeof(Real);
  static constexpr int kVectors = 64 / simd::kBytes;
  simd::Vector<Real> parts[kVectors];
};

/// Writes the centred gains of the models from `first` on, or their running sums if `cumulative`.
/// Centred gains add up to zero, so a difference of running sums is right across the wrap too.
template <class Loss, class Real>
void pack(Matrix<const Loss> losses, std::span<const double> baseline, Index first, bool cumulative,
          Line<Real>* tile, const Resampled<Real>& out) {
  constexpr Index kWidth = Line<Real>::kWidth;
  const Index width = std::min(kWidth, losses.cols - first);
  std::array<double, kWidth> centre{}, total{}, unit{}, running{};
  for (Index j = 0; j < width; ++j) centre[j] = baseline[0] - losses(0, first + j);
  for (Index row = 0; row < losses.rows; ++row) {
    for (Index j = 0; j < width; ++j) {
      const double loss = losses(row, first + j);
      total[j] += baseline[row] - loss - centre[j];
      unit[j] = std::max({unit[j], std::abs(loss), std::abs(baseline[row])});
    }
  }
  for (Index j = 0; j < width; ++j) {
    centre[j] += total[j] / losses.rows;
    if (unit[j] == 0) unit[j] = 1;
  }
  for (Index row = 0; row < losses.rows; ++row) {
    std::array<Real, kWidth> line{};
    for (Index j = 0; j < width; ++j) {
      const double gain = (baseline[row] - losses(row, first + j) - centre[j]) / unit[j];
      line[j] = cumulative ? running[j] : gain;
      running[j] += gain;
    }
    tile[row] = std::bit_cast<Line<Real>>(line);
  }
  for (Index j = 0; j < width; ++j) {
    out.gains[first + j] = centre[j] + running[j] / losses.rows * unit[j];
    out.units[first + j] = unit[j];
  }
}

/// The sum of some block sums, and of their squares.
template <class Real>
struct Moments {
  Line<Real> sum{}, squares{};

  template <bool kCumulative>
  void add(const Line<Real>* tile, const Blocks& blocks, Index block) {
    for (int part = 0; part < Line<Real>::kVectors; ++part) {
      auto value = tile[blocks.starts[block]].parts[part];
      if constexpr (kCumulative) value = tile[blocks.ends[block]].parts[part] - value;
      sum.parts[part] += value;
      squares.parts[part] += value * value;
    }
  }
};

/// Resamples one tile of `rows` lines into column `index` of the output.
template <bool kCumulative, class Real>
void resample_tile(const Line<Real>* tile, Index rows, const Blocks& blocks, Index first,
                   Index index, const Resampled<Real>& out) {
  constexpr Index kWidth = Line<Real>::kWidth;
  constexpr Index kRun = 4096;  // terms that single precision can add without harm
  std::array<double, kWidth> sum{}, squares{};
  for (Index block = 0, count = std::ssize(blocks.starts); block < count;) {
    const Index stop = std::min(count, block + kRun);
    Moments<Real> even, odd;  // two chains hide the latency of an addition
    for (; block + 1 < stop; block += 2) {
      even.template add<kCumulative>(tile, blocks, block);
      odd.template add<kCumulative>(tile, blocks, block + 1);
    }
    if (block < stop) even.template add<kCumulative>(tile, blocks, block++);
    using Lanes = std::array<Real, kWidth>;
    for (const Moments<Real>& chain : {even, odd}) {
      const auto sums = std::bit_cast<Lanes>(chain.sum),
                 terms = std::bit_cast<Lanes>(chain.squares);
      for (Index j = 0; j < kWidth; ++j) sum[j] += sums[j], squares[j] += terms[j];
    }
  }
  const double per_row = 1.0 / rows;
  for (Index j = 0; j < std::min(kWidth, out.shifts.rows - first); ++j) {
    const double shift = sum[j] * per_row;
    out.shifts(first + j, index) = shift;
    out.variances(first + j, index) =
        std::max(0.0, squares[j] - shift * shift * blocks.squared_lengths) * per_row * per_row;
  }
}

}  // namespace

template <class Loss, class Real>
void resample(Matrix<const Loss> losses, std::span<const double> baseline, Scheme scheme,
              Resampled<Real> out, Workers& workers) {
  constexpr Index kWidth = Line<Real>::kWidth;
  const Index rows = losses.rows, resamples = out.shifts.cols;
  const bool cumulative = scheme.block_size != 1;
  const auto sum_tile = cumulative ? resample_tile<true, Real> : resample_tile<false, Real>;
  const Index all_tiles = ceil_div(losses.cols, kWidth);
  const Index slab_tiles = std::clamp<Index>(kSlabBytes / (64 * rows), 1, all_tiles);
  const Index group = std::clamp<Index>(kRowsPerTask / rows, 1, kMaxResamplesPerTask);
  const bool worth_sorting = !cumulative && rows > 4096 && slab_tiles >= 8;
  const Index groups = ceil_div(resamples, group);
  const auto slab = std::make_unique_for_overwrite<Line<Real>[]>(slab_tiles * rows);
  std::vector<std::vector<Blocks>> drawn(workers.threads(), std::vector<Blocks>(group));

  // Only a slab of columns is copied at a time, and each slab draws the same resamples anew.
  for (Index done = 0; done < all_tiles; done += slab_tiles) {
    const Index tiles = std::min(slab_tiles, all_tiles - done);
    workers.for_each(tiles, 3.0 * tiles * kWidth * rows, [&](Index tile, int) {
      pack(losses, baseline, (done + tile) * kWidth, cumulative, &slab[tile * rows], out);
    });
    const double nanoseconds = (2.0 + tiles) * resamples * rows / scheme.block_size;
    workers.for_each(groups, nanoseconds, [&](Index task, int worker) {
      workers.report((done + static_cast<double>(tiles) * task / groups) / all_tiles);
      const Index begin = task * group, count = std::min(group, resamples - begin);
      std::vector<Blocks>& blocks = drawn[worker];
      for (Index i = 0; i < count; ++i) {
        blocks[i].draw(rows, scheme, begin + i);
        if (worth_sorting) blocks[i].sort(rows);
      }
      for (Index tile = 0; tile < tiles; ++tile) {
        for (Index i = 0; i < count; ++i) {
          sum_tile(&slab[tile * rows], rows, blocks[i], (done + tile) * kWidth, begin + i, out);
        }
        if (tile % 64 == 63) workers.checkpoint();
      }
    });
  }
}

template void resample(Matrix<const float>, std::span<const double>, Scheme, Resampled<float>,
                       Workers&);
template void resample(Matrix<const double>, std::span<const double>, Scheme, Resampled<float>,
                       Workers&);
template void resample(Matrix<const double>, std::span<const double>, Scheme, Resampled<double>,
                       Workers&);

}  // namespace occamx::bootstrap
