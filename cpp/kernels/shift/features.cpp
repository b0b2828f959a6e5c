#include "kernels/shift/features.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/dense.hpp"

namespace occamx::shift {
namespace {

constexpr Index kMaxValues = 1024;
constexpr Index kMaxCategories = 30;
/// Rows between two looks for Ctrl-C.
constexpr Index kStretch = 1 << 20;

using Features = std::vector<std::vector<double>>;

/// Calls body(i) for each i below `count`.
template <class Body>
void for_rows(Index count, Workers& workers, const Body& body) {
  for (Index begin = 0; begin < count; begin += kStretch) {
    if (begin > 0) workers.checkpoint();
    for (Index i = begin, end = std::min(count, begin + kStretch); i < end; ++i) body(i);
  }
}

/// Finds the runs of equal values in one column after another, in the same memory.
class Runs {
 public:
  void find(Matrix<const double> before, Matrix<const double> after, Index column,
            Workers& workers) {
    values_.resize(before.rows + after.rows);
    for_rows(before.rows, workers, [&](Index i) { values_[i] = before(i, column); });
    for_rows(after.rows, workers, [&](Index i) { values_[before.rows + i] = after(i, column); });
    sort_by_key(workers);
    starts_.clear();
    for (Index begin = 0, end; begin < present(); begin = end) {
      for (end = begin + 1; end < present() && entries_[end].key == entries_[begin].key;) ++end;
      starts_.push_back(begin);
      if (end > begin + 1) split(begin, end, workers);
      if (begin / kStretch != end / kStretch) workers.checkpoint();
    }
    starts_.push_back(present());
  }

  Index rows() const { return std::ssize(values_); }
  Index present() const { return std::ssize(entries_); }
  Index count() const { return std::ssize(starts_) - 1; }
  Index start(Index run) const { return starts_[run]; }
  Index size(Index run) const { return starts_[run + 1] - starts_[run]; }
  Index row(Index place) const { return entries_[place].row; }

 private:
  struct Entry {
    std::uint32_t key, row;
  };

  /// A radix sort on the leading bits of each value's distance from a typical one.
  void sort_by_key(Workers& workers) {
    constexpr int kBits = 11, kPasses = 3, kDigits = 1 << kBits;
    const auto digit = [](Entry entry, int pass) { return (entry.key >> pass * kBits) % kDigits; };
    const double centre = typical_value();
    std::array<std::array<std::uint32_t, kDigits>, kPasses> places{};
    entries_.resize(rows());
    Index kept = 0;
    for_rows(rows(), workers, [&](Index i) {
      if (std::isnan(values_[i])) return;
      // Adding zero turns -0 into 0.
      const auto bits = std::bit_cast<std::int64_t>(values_[i] - centre + 0.0) >> 32;
      const Entry entry{std::uint32_t(bits ^ (bits >> 31 | 0x8000'0000)), std::uint32_t(i)};
      for (int pass = 0; pass < kPasses; ++pass) ++places[pass][digit(entry, pass)];
      entries_[kept++] = entry;
    });
    entries_.resize(kept);
    spare_.resize(kept);
    for (int pass = 0; pass < kPasses; ++pass) {
      auto& place = places[pass];
      std::exclusive_scan(place.begin(), place.end(), place.begin(), 0u);
      for_rows(kept, workers,
               [&](Index i) { spare_[place[digit(entries_[i], pass)]++] = entries_[i]; });
      entries_.swap(spare_);
    }
  }

  /// The median of a few finite values.
  double typical_value() const {
    std::vector<double> sample;
    for (Index i = 0; i < rows(); i += 1 + rows() / 16) {
      if (std::isfinite(values_[i])) sample.push_back(values_[i]);
    }
    std::ranges::sort(sample);
    return sample.empty() ? 0 : sample[sample.size() / 2];
  }

  /// Values with one key can still differ in their later bits.
  void split(Index begin, Index end, Workers& workers) {
    const auto value = [&](Entry entry) { return values_[entry.row]; };
    const std::span tied(&entries_[begin], end - begin);
    Index comparisons = 0;
    const auto less = [&](double a, double b) {
      if (++comparisons % kStretch == 0) workers.checkpoint();
      return a < b;
    };
    if (!std::ranges::is_sorted(tied, less, value)) std::ranges::sort(tied, less, value);
    for (Index i = begin + 1; i < end; ++i) {
      if (value(entries_[i]) != value(entries_[i - 1])) starts_.push_back(i);
    }
  }

  std::vector<double> values_;
  std::vector<Entry> entries_, spare_;
  std::vector<std::uint32_t> starts_;
};

/// Abramowitz and Stegun's 26.2.23, within 5e-4: a score need not be any closer to normal.
double normal_quantile(double p) {
  const double t = std::sqrt(-2 * std::log(std::min(p, 1 - p)));
  const double z = t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                           (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  return p == 0.5 ? 0 : std::copysign(z, p - 0.5);
}

/// Level, spread, skew and tails, and whether the value is missing, which is the last code.
Features number_basis(std::span<const double> counts) {
  const Index missing = std::ssize(counts) - 1;
  const double present = std::accumulate(counts.begin(), counts.end() - 1, 0.0);
  Features basis(5, std::vector<double>(counts.size()));
  double below = 0;
  for (Index code = 0; code < missing; below += counts[code++]) {
    const double share = (below + counts[code] / 2) / present;
    const double score = normal_quantile(share), centred = 2 * share - 1;
    basis[0][code] = score;
    basis[1][code] = score * score;
    basis[2][code] = centred * centred * centred;
    basis[3][code] = centred * basis[2][code];
  }
  basis[4][missing] = 1;
  return basis;
}

Features indicators(Index codes) {
  Features basis(codes, std::vector<double>(codes));
  for (Index code = 0; code < codes; ++code) basis[code][code] = 1;
  return basis;
}

/// Gram-Schmidt over the rows that the counts stand for, leaving out what adds nothing.
Features orthonormal(Features basis, std::span<const double> counts, Index rows) {
  const Index codes = std::ssize(counts);
  Features kept{std::vector<double>(codes, 1)}, weighted(1);
  for (const double count : counts) weighted[0].push_back(count / rows);
  for (auto& feature : basis) {
    for (std::size_t k = 0; k < kept.size(); ++k) {
      add_scaled(feature.data(), -dot(weighted[k], feature), kept[k].data(), codes);
    }
    std::vector<double> own(codes);
    for (Index code = 0; code < codes; ++code) own[code] = weighted[0][code] * feature[code];
    const double variance = dot(own, feature), scale = 1 / std::sqrt(variance);
    if (variance < 1e-14) continue;
    for (Index code = 0; code < codes; ++code) feature[code] *= scale, own[code] *= scale;
    kept.push_back(std::move(feature));
    weighted.push_back(std::move(own));
  }
  kept.erase(kept.begin());
  return kept;
}

/// Codes rise with the values; of very many values, neighbours share one.
std::vector<std::uint16_t> number_codes(const Runs& runs) {
  std::vector<std::uint16_t> codes(runs.count());
  Index code = -1, next_start = 0;
  for (Index run = 0; run < runs.count(); ++run) {
    if (runs.count() <= kMaxValues || runs.start(run) * kMaxValues >= next_start) {
      ++code;
      while (next_start <= runs.start(run) * kMaxValues) next_start += runs.rows();
    }
    codes[run] = code;
  }
  return codes;
}

/// The commonest categories have a code each; the rest are dealt into as many shared ones.
std::vector<std::uint16_t> category_codes(const Runs& runs) {
  std::vector<Index> order(runs.count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index run) { return runs.size(run); });
  std::vector<std::uint16_t> codes(runs.count());
  for (Index place = 0; place < runs.count(); ++place) {
    codes[order[place]] = place < kMaxCategories ? place : kMaxCategories + place % kMaxCategories;
  }
  return codes;
}

/// Columns without ties all have the same counts, and so the same features.
class NumberFeatures {
 public:
  const Features& of(const std::vector<double>& counts, Index rows) {
    if (counts != counts_) features_ = orthonormal(number_basis(counts_ = counts), counts, rows);
    return features_;
  }

 private:
  std::vector<double> counts_;
  Features features_;
};

Column describe_column(const Runs& runs, Index old_rows, bool ordered, NumberFeatures& numbers,
                       Workers& workers) {
  const auto by_run = ordered ? number_codes(runs) : category_codes(runs);
  const Index rows = runs.rows(), missing = by_run.empty() ? 0 : std::ranges::max(by_run) + 1;
  Column column;
  column.codes.assign(rows, missing);
  Index run = 0;
  for_rows(runs.present(), workers, [&](Index place) {
    run += place == runs.start(run + 1);
    column.codes[runs.row(place)] = by_run[run];
  });

  std::vector<double> counts(missing + 1), old_counts(missing + 1);
  for (Index i = 0; i < runs.count(); ++i) counts[by_run[i]] += runs.size(i);
  counts[missing] = rows - runs.present();
  for_rows(old_rows, workers, [&](Index row) { ++old_counts[column.codes[row]]; });
  double running = 0;  // in units that keep it whole
  for (Index code = 0; code <= missing; ++code) {
    const double gap = counts[code] * old_rows - old_counts[code] * rows;
    running += ordered ? gap : std::abs(gap) / 2;
    column.distance = std::max(column.distance, std::abs(running));
  }
  column.distance /= old_rows * (rows - old_rows);
  column.features =
      ordered ? numbers.of(counts, rows) : orthonormal(indicators(missing + 1), counts, rows);
  return column;
}

}  // namespace

std::vector<Column> describe(Matrix<const double> before, Matrix<const double> after,
                             std::span<const bool> ordered, Workers& workers) {
  std::vector<Column> columns(before.cols);
  std::vector<Runs> scratch(workers.threads());
  std::vector<NumberFeatures> numbers(workers.threads());
  const double nanoseconds = (5000 + 20.0 * (before.rows + after.rows)) * before.cols;
  workers.for_each(before.cols, nanoseconds, [&](Index column, int worker) {
    scratch[worker].find(before, after, column, workers);
    columns[column] =
        describe_column(scratch[worker], before.rows, ordered[column], numbers[worker], workers);
  });
  return columns;
}

void gather(const Column& column, std::span<const Index> rows, Matrix<double> out) {
  for (Index k = 0; k < out.rows; ++k) {
    for (Index i = 0; i < out.cols; ++i) out(k, i) = column.features[k][column.codes[rows[i]]];
  }
}

}  // namespace occamx::shift
