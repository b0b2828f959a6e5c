#include "kernels/shift/permute.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "kernels/random.hpp"
#include "kernels/simd.hpp"

namespace occamx::shift {
namespace {

/// Divisions that take their turns at each tile while it is in the cache.
constexpr Index kDivisionsPerTask = 32;
constexpr Index kLanes = simd::kLanes<std::int16_t>, kTileWidth = 32,
                kVectors = kTileWidth / kLanes;
constexpr Index kMostSteps = 32'000;
/// Scores are rounded, and a division that ties with the real one must count as such.
constexpr double kTied = 1.001;

/// The chance that a chi-squared variable exceeds x.
double chi_squared_tail(Index freedom, double x) {
  const bool odd = freedom % 2;
  double tail = 0, term = std::exp(-x / 2);
  if (odd) {
    const double root = std::sqrt(x / 2);
    tail = std::erfc(root);
    term *= 2 * root * std::numbers::inv_sqrtpi;
  }
  for (Index k = 2 + odd; k <= freedom; k += 2) {
    tail += term;
    if (k < freedom - 1) term *= x / k;
  }
  return tail;
}

double total(std::span<const float> values) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < values.size(); ++i) sum += values[i];
  return sum;
}

/// What each batch adds to the z score of each feature, and then of each pair's product.
/// It is held in 16 bits, which doubles the speed. Rounding knows nothing of the division, so the
/// test stays exact.
class Scores {
 public:
  Scores(std::span<const Column> columns, const Design& design, Workers& workers)
      : design_(design), batches_(design.batches.cols), starts_{0} {
    for (const Column& column : columns) starts_.push_back(starts_.back() + column.features.size());
    tiles_ = ceil_div(starts_.back() + design.pairs.rows, kTileWidth);
    lines_.resize(tiles_ * batches_);
    centres_.resize(width());
    units_.resize(width());

    const Index rows = design.batches.rows * batches_;
    std::vector<std::vector<float>> leading(columns.size());
    for (Index pair = 0; pair < design.pairs.rows; ++pair) {
      for (const Index side : {0, 1}) leading[design.pairs(pair, side)].reserve(rows);
    }
    workers.for_each(std::ssize(columns), 1.0 * rows * starts_.back(), [&](Index column, int) {
      add_column(columns[column], starts_[column], leading[column], workers);
    });
    // A task fills whole lines, so that two threads seldom write to the same one.
    const Index first = starts_.back(), first_tile = first / kTileWidth,
                last = first + design.pairs.rows;
    workers.for_each(tiles_ - first_tile, 0.3 * rows * design.pairs.rows, [&](Index task, int) {
      const Index begin = (first_tile + task) * kTileWidth;
      for (Index at = std::max(begin, first); at < std::min(begin + kTileWidth, last); ++at) {
        add_product(leading[design.pairs(at - first, 0)], leading[design.pairs(at - first, 1)], at);
        workers.checkpoint();
      }
    });
  }

  Index width() const { return tiles_ * kTileWidth; }
  /// Where a column's features begin; after the last column, the pairs do.
  Index start(Index column) const { return starts_[column]; }

  /// Each row of `members` lists some batches. Writes a row of their squared z scores.
  void squared_z(Matrix<const std::uint32_t> members, Matrix<float> out, Workers& workers) const {
    constexpr Index kChains = 2;  // they hide the latency of an addition
    for (Index tile = 0; tile < tiles_; ++tile) {
      const Line* lines = &lines_[tile * batches_];
      for (Index division = 0; division < members.rows; ++division) {
        const std::uint32_t* batch = &members(division, 0);
        simd::Vector<std::int16_t> sums[kChains][kVectors] = {};
        const auto add = [&](Index chain, Index i) {
          const std::int16_t* values = lines[batch[i]].values;
          for (Index v = 0; v < kVectors; ++v) sums[chain][v] += simd::load(values + v * kLanes);
        };
        Index i = 0;
        for (; i + kChains <= members.cols; i += kChains) {
          for (Index chain = 0; chain < kChains; ++chain) add(chain, i + chain);
        }
        for (; i < members.cols; ++i) add(0, i);
        Line total;
        for (Index v = 0; v < kVectors; ++v)
          simd::store(total.values + v * kLanes, sums[0][v] + sums[1][v]);
        const float *centre = &centres_[tile * kTileWidth], *unit = &units_[tile * kTileWidth];
        float* squares = &out(division, tile * kTileWidth);
#pragma omp simd
        for (Index j = 0; j < kTileWidth; ++j) {
          const float z = (total.values[j] - centre[j]) * unit[j];
          squares[j] = z * z;
        }
      }
      if (tile % 256 == 255) workers.checkpoint();
    }
  }

 private:
  struct alignas(64) Line {
    std::int16_t values[kTileWidth];
  };

  /// Also fills `leading` with the first feature of each row, if it has room for that.
  void add_column(const Column& column, Index first, std::vector<float>& leading,
                  Workers& workers) {
    const Index count = std::ssize(column.features);
    std::vector<std::vector<float>> sums(count, std::vector<float>(batches_));
    std::vector<std::uint16_t> codes(batches_);
    for (Index place = 0; place < design_.batches.rows; ++place) {
      for (Index b = 0; b < batches_; ++b) codes[b] = column.codes[design_.batches(place, b)];
      for (Index k = 0; k < count; ++k) {
        for (Index b = 0; b < batches_; ++b) sums[k][b] += column.features[k][codes[b]];
      }
      if (leading.capacity() > 0) {
        leading.resize((place + 1) * batches_);
        float* added = &leading[place * batches_];
        for (Index b = 0; b < batches_; ++b) added[b] = column.features[0][codes[b]];
      }
      workers.checkpoint();
    }
    for (Index k = 0; k < count; ++k) store(sums[k], 1, first + k);
  }

  void add_product(std::span<const float> a, std::span<const float> b, Index at) {
    std::vector<float> sums(batches_), squares(batches_);
    for (Index begin = 0; begin < std::ssize(a); begin += batches_) {
      for (Index i = 0; i < batches_; ++i) {
        const float product = a[begin + i] * b[begin + i];
        sums[i] += product;
        squares[i] += product * product;
      }
    }
    const double mean = total(sums) / a.size();
    const double variance = total(squares) / a.size() - mean * mean;
    if (variance > 1e-5 * mean * mean) store(sums, variance, at);
  }

  /// `variance` is that of one row.
  void store(std::span<float> sums, double variance, Index at) {
    const float mean = total(sums) / batches_;
    float reach = 0, spread = 0;  // no set of batches adds up to more than `reach`
#pragma omp simd reduction(+ : reach, spread)
    for (Index b = 0; b < batches_; ++b) {
      sums[b] -= mean;
      reach += std::abs(sums[b]) / 2;
      spread += sums[b] * sums[b];
    }
    if (spread < 1e-6 * variance * design_.batches.rows) return;  // all alike but for rounding
    const float steps = (kMostSteps - design_.chosen) / (reach + std::abs(total(sums)));
    float squares = 0;
#pragma omp simd reduction(+ : squares)
    for (Index b = 0; b < batches_; ++b) {
      sums[b] = std::rint(sums[b] * steps);
      squares += sums[b] * sums[b];
    }
    Line* lines = &lines_[at / kTileWidth * batches_];
    for (Index b = 0; b < batches_; ++b) lines[b].values[at % kTileWidth] = sums[b];
    const double whole = total(sums);
    const double share = 1.0 * design_.chosen / batches_,
                 rows = design_.batches.rows * design_.chosen;
    const double rounded_spread = squares - whole * whole / batches_;
    if (rounded_spread < 1) return;
    centres_[at] = share * whole;
    units_[at] = std::sqrt(spread / rounded_spread / (variance * rows * (1 - share)));
  }

  const Design& design_;
  Index batches_, tiles_;
  std::vector<Index> starts_;
  std::vector<Line> lines_;
  std::vector<float> centres_, units_;  // that turn a sum into a z score
};

/// Division 0 is the real one. The others draw as many batches, without replacement.
void draw_members(const Design& design, Index division, std::span<std::uint32_t> all,
                  std::uint32_t* members) {
  std::iota(all.begin(), all.end(), 0);
  Random random(design.seed, division);
  std::uint64_t bits = 0;
  for (Index i = 0; i < design.chosen; ++i) {
    // Half a word a draw is plenty for so few batches.
    bits = division == 0 ? 0 : i % 2 ? bits >> 32 : random.bits();
    const Index pick = i + ((bits & UINT32_MAX) * (all.size() - i) >> 32);
    members[i] = all[pick];
    all[pick] = all[i];
  }
}

}  // namespace

void permute(std::span<const Column> columns, const Design& design, Findings out,
             Workers& workers) {
  const Workers::Team team(workers);
  const Scores scores(columns, design, workers);
  const Index pairs_test = std::ssize(columns), tests = pairs_test + 1;
  const Index divisions = std::ssize(out.largest);

  // Calls visit(tails) for each of some divisions, with each test's own p-value by chi-squared.
  const auto test = [&](Index begin, Index count, const auto& visit) {
    std::vector<std::uint32_t> all(design.batches.cols), members(count * design.chosen);
    for (Index i = 0; i < count; ++i)
      draw_members(design, begin + i, all, &members[i * design.chosen]);
    std::vector<float> squares(count * scores.width());
    scores.squared_z(Matrix<std::uint32_t>::row_major(members.data(), count, design.chosen),
                     Matrix<float>::row_major(squares.data(), count, scores.width()), workers);
    std::vector<double> tails(tests);
    for (Index i = 0; i < count; ++i) {
      const float* z2 = squares.data() + i * scores.width();
      for (Index column = 0; column < pairs_test; ++column) {
        const Index first = scores.start(column), freedom = scores.start(column + 1) - first;
        const double total = std::accumulate(z2 + first, z2 + first + freedom, 0.0);
        tails[column] = freedom > 0 ? chi_squared_tail(freedom, total) : 1;
      }
      const std::span by_pair(z2 + scores.start(pairs_test), design.pairs.rows);
      if (begin + i == 0) std::ranges::copy(by_pair, out.by_pair.begin());
      const double largest = out.largest[begin + i] =
          by_pair.empty() ? 0 : std::ranges::max(by_pair);
      tails[pairs_test] = by_pair.empty() ? 1 : by_pair.size() * chi_squared_tail(1, largest);
      visit(tails);
    }
  };

  std::vector<double> observed;
  test(0, 1, [&](const std::vector<double>& tails) { observed = tails; });
  std::vector<Index> weakest_first(tests);
  std::iota(weakest_first.begin(), weakest_first.end(), 0);
  std::ranges::stable_sort(weakest_first, std::greater(), [&](Index i) { return observed[i]; });

  // Each observed tail is set against the least, in a division, of itself and all weaker ones.
  std::vector<std::vector<Index>> as_small(workers.threads(), std::vector<Index>(tests));
  const double nanoseconds =
      divisions * design.chosen * (2 + 0.015 * scores.width()) + divisions * 20.0 * tests;
  workers.for_each(ceil_div(divisions - 1, kDivisionsPerTask), nanoseconds,
                   [&](Index task, int worker) {
                     const Index begin = 1 + task * kDivisionsPerTask;
                     test(begin, std::min(kDivisionsPerTask, divisions - begin),
                          [&](const std::vector<double>& tails) {
                            double least = INFINITY;
                            for (const Index i : weakest_first) {
                              least = std::min(least, tails[i]);
                              as_small[worker][i] += least <= observed[i] * kTied;
                            }
                          });
                   });
  Index most = 0;
  for (Index place = tests - 1; place >= 0; --place) {
    Index count = 1;
    for (const auto& own : as_small) count += own[weakest_first[place]];
    most = std::max(most, count);
    out.p_values[weakest_first[place]] = static_cast<double>(most) / divisions;
  }
}

}  // namespace occamx::shift
