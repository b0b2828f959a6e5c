// Single precision gives a lower bound on each distance. Only the rows that it cannot rule out are
// measured in double precision, and only those measurements decide.
//
// The bound: let a and b be the centred values of query and donor, d = a - b, and u = 2^-24.
// Rounding both and subtracting gives at most |d| + 2u|a|, up to factors of 1 + u. Its square is at
// most (1 + h) d^2 + (1 + 1/h) 4u^2 a^2 for any h > 0. With h = 2^-10, the second term is below
// 2^-35 a^2: the column's slack. `growth` is 1 + h times every factor of 1 + u along the way.
#include "kernels/knn/search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "kernels/knn/screen.hpp"
#include "kernels/knn/shortlist.hpp"
#include "kernels/simd.hpp"

namespace occamx::knn {
namespace {

using simd::Floats;
using Mask = simd::Vector<std::int32_t>;  // -1 where true

constexpr int kLanes = simd::kLanes<float>;
constexpr int kVectors = kTileRows / kLanes;
constexpr double kSlackPerSquare = 0x1p-35;
constexpr double kUnderflow = 0x1p-120;
constexpr double kNoLimit = 16 * kClamp * kClamp;
constexpr Index kChunkBytes = 96 << 10;
constexpr Index kMaxQueriesPerTask = 32;

Mask observed(Floats values) { return values == values; }

Floats where(Mask mask, Floats values) { return Floats(Mask(values) & mask); }

std::uint32_t to_bits(Mask mask) {
#if defined(__AVX2__)
  return __builtin_ia32_movmskps256(Floats(mask));
#elif defined(__SSE2__)
  return __builtin_ia32_movmskps(Floats(mask));
#else
  std::uint32_t bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) bits |= mask[lane] & (1 << lane);
  return bits;
#endif
}

/// What every query of a call shares.
struct Job {
  const Donors& donors;
  Index k;
  Index columns = donors.rows.cols;
  TileOrder order{donors.rows.rows};
  double growth = (1 + 0x1p-10) * std::exp(0x1p-24 * (2 * columns + 32));
  std::vector<double> factors;  // with the zoom
};

/// The search for the wanted cells of one row.
class Query {
 public:
  void start(const Job& job, Matrix<const double> queries, Matrix<const bool> wanted, Index row) {
    job_ = &job;
    values_.resize(job.columns);
    known_.clear();
    unknown_.clear();
    cells_.clear();
    slack_ = 0;
    for (Index column = 0; column < job.columns; ++column) {
      const double value = values_[column] = queries(row, column);
      if (wanted(row, column)) cells_.push_back({column, kNoLimit});
      if (std::isnan(value)) {
        unknown_.push_back(column * kTileRows);
        continue;
      }
      const float near = screened(value, job.donors.centres[column], job.factors[column]);
      const float slack = job.growth * (kSlackPerSquare * near * near + kUnderflow);
      known_.push_back({static_cast<std::int32_t>(column * kTileRows), near, slack});
      slack_ = std::max(slack_, slack);
    }
    limit_ = kNoLimit;
    found_.assign(cells_.size() * job.k, Neighbour{});
  }

  void scan(Index begin, Index end) {
    const Index size = tile_size(job_->columns);
    for (Index tile = begin; tile < end; ++tile) {
      const float* data = &job_->donors.tiles[tile * size];
      Floats sums[kVectors] = {}, counts[kVectors];
      for (const Known& known : known_) {
        for (int v = 0; v < kVectors; ++v) {
          const Floats gap = simd::load(data + known.offset + v * kLanes) - known.value;
          const Floats grown = sums[v] + gap * gap;
          sums[v] = grown > sums[v] ? grown : sums[v];  // one instruction that skips NaN
        }
      }
      for (int v = 0; v < kVectors; ++v)
        counts[v] = simd::load(data + size - kTileRows + v * kLanes);
      for (const Index offset : unknown_) {
        for (int v = 0; v < kVectors; ++v) {
          counts[v] -=
              where(observed(simd::load(data + offset + v * kLanes)), simd::broadcast(1.0f));
        }
      }
      Mask any = {};
      for (int v = 0; v < kVectors; ++v) any |= sums[v] < counts[v] * (limit_ + slack_);
      if (!to_bits(any)) continue;
      Totals totals;
      for (int v = 0; v < kVectors; ++v) totals.sums[v] = sums[v], totals.counts[v] = counts[v];
      admit(tile, data, totals);
    }
  }

  void finish(Index first_cell, const Neighbours& out) {
    const double stretch = std::sqrt(job_->columns) / job_->donors.zoom;
    for (Index cell = 0; cell < std::ssize(cells_); ++cell) {
      const std::span<const Neighbour> nearest = shortlist(cell).sorted();
      for (Index i = 0; i < job_->k; ++i) {
        const auto [distance, row] = nearest[i];
        const bool real = row != Neighbour{}.row;
        out.values(i, first_cell + cell) =
            real ? job_->donors.rows(row, cells_[cell].column) : kNaN;
        out.distances(i, first_cell + cell) = real ? std::sqrt(distance) * stretch : kNaN;
      }
    }
  }

 private:
  struct Known {
    std::int32_t offset;  // of the column within a tile
    float value;
    float slack;
  };

  struct Cell {
    Index column;
    float limit;  // no donor whose bound reaches this can enter the cell's shortlist
  };

  /// For each row of a tile: its squared differences, and how many there are.
  struct Totals {
    Floats sums[kVectors];
    Floats counts[kVectors];
  };

  Shortlist shortlist(Index cell) { return Shortlist({&found_[cell * job_->k], size_t(job_->k)}); }

  /// Lower bounds on a tile's mean squared differences, times `growth`. NaN if nothing is shared.
  void bound(const float* data, const Totals& totals, float* bounds) const {
    // A column of timestamps has a huge slack, which must not excuse the donors that lack it.
    const bool coarse = slack_ > limit_ / 64;
    for (int v = 0; v < kVectors; ++v) {
      Floats slack = {};
      if (coarse) {
        for (const Known& known : known_) {
          const Mask both = observed(simd::load(data + known.offset + v * kLanes));
          slack += where(both, simd::broadcast(known.slack));
        }
      } else {
        slack = totals.counts[v] * slack_;
      }
      simd::store<float>(bounds + v * kLanes, (totals.sums[v] - slack) / totals.counts[v]);
    }
  }

  /// Offers each cell the rows of a tile that might be among its nearest.
  [[gnu::noinline]] void admit(Index tile, const float* data, const Totals& totals) {
    float bounds[kTileRows];
    bound(data, totals, bounds);
    const Index first_row = job_->order.first_row(tile);
    double distances[kTileRows];
    std::uint32_t measured = 0;
    limit_ = 0;
    for (Index index = 0; index < std::ssize(cells_); ++index) {
      Cell& cell = cells_[index];
      Shortlist nearest = shortlist(index);
      for (auto lanes = hopefuls(cell, data, bounds); lanes; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        if (!(Neighbour{0, first_row + lane} < nearest.worst())) break;  // among many duplicates
        if (bounds[lane] >= cell.limit) continue;
        if (!(measured >> lane & 1)) distances[lane] = measure(first_row + lane);
        measured |= 1u << lane;
        nearest.offer({distances[lane], first_row + lane});
        cell.limit = std::min(nearest.worst().distance * job_->growth + kUnderflow, kNoLimit);
      }
      limit_ = std::max(limit_, cell.limit);
    }
  }

  /// A bit for each row of the tile that has the cell's column and is within its limit.
  static std::uint32_t hopefuls(const Cell& cell, const float* data, const float* bounds) {
    std::uint32_t lanes = 0;
    for (int lane = 0; lane < kTileRows; lane += kLanes) {
      const Mask has_column = observed(simd::load(data + cell.column * kTileRows + lane));
      lanes |= to_bits(has_column & (simd::load(bounds + lane) < cell.limit)) << lane;
    }
    return lanes;
  }

  /// The mean squared difference. Subtracting comes first, so an offset cancels exactly.
  double measure(Index row) const {
    constexpr Index kWidth = simd::kLanes<double>;
    const double *ours = values_.data(), *theirs = &job_->donors.rows(row, 0);
    const double* factors = job_->factors.data();
    const simd::Doubles zero = {};
    simd::Doubles sums = {};
    simd::Vector<std::int64_t> counts = {};
    Index j = 0;
    for (; j + kWidth <= job_->columns; j += kWidth) {
      const auto gap = (simd::load(ours + j) - simd::load(theirs + j)) * simd::load(factors + j);
      sums += gap == gap ? gap * gap : zero;
      counts -= gap == gap;
    }
    double sum = simd::sum(sums);
    Index count = simd::sum(counts);
    for (; j < job_->columns; ++j) {
      const double gap = (ours[j] - theirs[j]) * factors[j];
      sum += std::max(0.0, gap * gap);  // zero for NaN
      count += gap == gap;
    }
    return sum / count;
  }

  const Job* job_ = nullptr;
  std::vector<double> values_;
  std::vector<Known> known_;
  std::vector<Index> unknown_;  // offsets of the columns that the row lacks
  std::vector<Cell> cells_;
  std::vector<Neighbour> found_;
  float slack_ = 0;  // the largest of any known column
  float limit_ = 0;  // the largest of any cell
};

/// A row that has wanted cells, and where they go in the output.
struct Receiver {
  Index row;
  Index first_cell;
};

std::vector<Receiver> list_receivers(Matrix<const bool> wanted) {
  std::vector<Receiver> receivers;
  for (Index row = 0, cells = 0; row < wanted.rows; ++row) {
    const Index before = cells;
    for (Index column = 0; column < wanted.cols; ++column) cells += wanted(row, column);
    if (cells > before) receivers.push_back({row, before});
  }
  return receivers;
}

}  // namespace

void search(const Donors& donors, Matrix<const double> queries, Matrix<const bool> wanted,
            Neighbours out, Workers& workers) {
  Job job{.donors = donors, .k = out.values.rows, .factors = {}};
  for (const double factor : donors.factors) job.factors.push_back(factor * donors.zoom);
  const std::vector<Receiver> receivers = list_receivers(wanted);
  const Index count = std::ssize(receivers), tiles = job.order.tiles();
  const Index batch = std::clamp<Index>(count / 32, 1, kMaxQueriesPerTask);
  const Index chunk = std::max<Index>(1, kChunkBytes / (tile_size(job.columns) * sizeof(float)));
  const double nanoseconds = 0.05 * count * donors.tiles.size() + 200.0 * job.k * out.values.cols;
  std::vector<std::vector<Query>> scratch(workers.threads(), std::vector<Query>(batch));

  workers.for_each(ceil_div(count, batch), nanoseconds, [&](Index task, int worker) {
    const Receiver* first = &receivers[task * batch];
    const Index size = std::min(batch, count - task * batch);
    std::vector<Query>& active = scratch[worker];
    for (Index i = 0; i < size; ++i) active[i].start(job, queries, wanted, first[i].row);
    // The whole batch scans a chunk while it is in the cache.
    for (Index tile = 0; tile < tiles; tile += chunk) {
      for (Index i = 0; i < size; ++i) active[i].scan(tile, std::min(tiles, tile + chunk));
      workers.checkpoint();
    }
    for (Index i = 0; i < size; ++i) active[i].finish(first[i].first_cell, out);
  });
}

}  // namespace occamx::knn
