// The vector arithmetic of one block of rows, for density.cpp alone.
#pragma once

#include <algorithm>
#include <memory>

#include "kernels/elementwise.hpp"
#include "kernels/mixture/density.hpp"
#include "kernels/wide.hpp"

namespace occamx::mixture {
namespace {

using simd::Doubles;
constexpr Index kLanes = simd::kLanes<double>;
constexpr Index kGroup = 8;        // vectors in flight: enough to hide a multiply-add's latency
constexpr Index kBlockRows = 224;  // not a power of two, so columns fall in different cache sets
constexpr Index kVectors = kBlockRows / kLanes;
constexpr double kFarthest = 1e300;      // keeps the posteriors of absurdly distant rows finite
constexpr double kLogNegligible = -100;  // smaller posteriors are zero, not slow denormals
/// Of a component's weight in a block. A lighter row is lost in the rounding of the moments.
constexpr double kNegligibleShare = 1e-17;
/// From here on, products of columns outweigh all else that a pass does.
constexpr Index kManyDims = 8;

double total(const Doubles (&sums)[4]) {
  return simd::sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

/// A vector that straddles two cache lines takes twice as long to load.
constexpr std::align_val_t kLine{64};

struct Release {
  void operator()(Doubles* storage) const { operator delete[](storage, kLine); }
};

/// Some consecutive rows, a column at a time, and what a density says of them.
class Block {
 public:
  explicit Block(const Density& density)
      : density_(density),
        dims_(density.dims),
        storage_(new (kLine) Doubles[(3 * dims_ + density.components + 4) * kVectors]) {}

  /// Takes rows from `first` on, and leaves their squared distances in cell().
  void measure(Matrix<const double> x, Index first) {
    load(x, first);
    for (Index k = 0; k < density_.components; ++k) {
      if (density_.diagonal) {
        measure_diagonal(k);
      } else {
        simd::on_widest(dims_ >= kManyDims, [&]<class Width>(Width) { measure_full<Width>(k); });
      }
    }
  }

  /// Turns the distances into posteriors, each row's up to the factor share().
  void weigh() {
    for (Index v = 0; v < vectors_; v += kGroup) subtract_peaks(v);
    for (Index k = 0; k < density_.components; ++k) exp_in_place(scalars(component(k)));
    for (Index v = 0; v < vectors_; v += kGroup) sum_components(v);
    log_in_place(scalars(log_totals()));
  }

  /// Adds the weighed rows to `sums`, whose moments are raw sums about the density's centres.
  void add_to(Expectation& sums, std::span<const double> row_weights) {
    const std::span<double> padded = scalars(weights());
    if (row_weights.empty()) {
      std::fill_n(padded.begin(), rows_, 1.0);
    } else {
      std::copy_n(row_weights.begin() + first_, rows_, padded.begin());
    }
    std::fill(padded.begin() + rows_, padded.end(), 0.0);
    Doubles log_likelihood{}, weight{}, ambiguity{};
    for (Index v = 0; v < vectors_; ++v) {
      log_likelihood += weights()[v] * (log_peaks()[v] + log_totals()[v]);
      ambiguity += weights()[v] * log_totals()[v];
      weight += weights()[v];
      shares()[v] *= weights()[v];
    }
    sums.log_likelihood += simd::sum(log_likelihood);
    sums.total_weight += simd::sum(weight);
    sums.ambiguity += simd::sum(ambiguity);
    for (Index k = 0; k < density_.components; ++k) add_component(sums.moments, k);
  }

  Index first_row() const { return first_; }
  Index rows() const { return rows_; }
  double cell(Index row, Index k) const { return scalars(component(k))[row]; }
  double share(Index row) const { return scalars(shares())[row]; }
  double log_density(Index row) const {
    return scalars(log_peaks())[row] + scalars(log_totals())[row];
  }

 private:
  /// Columns that lie kVectors apart.
  struct Rows {
    const Doubles* columns;
    Index vectors;
  };

  Doubles* column(Index j) const { return &storage_[j * kVectors]; }
  Doubles* weighted_deviations(Index j) const { return column(dims_ + j); }
  Doubles* members(Index j) const { return column(2 * dims_ + j); }
  Doubles* weights() const { return column(3 * dims_); }
  Doubles* shares() const { return column(3 * dims_ + 1); }
  Doubles* log_peaks() const { return column(3 * dims_ + 2); }
  Doubles* log_totals() const { return column(3 * dims_ + 3); }
  Doubles* component(Index k) const { return column(3 * dims_ + 4 + k); }
  std::span<double> scalars(Doubles* vectors) const {
    return {reinterpret_cast<double*>(vectors), static_cast<std::size_t>(vectors_ * kLanes)};
  }

  void load(Matrix<const double> x, Index first) {
    first_ = first;
    rows_ = std::min(kBlockRows, x.rows - first);
    vectors_ = ceil_div(rows_, kGroup * kLanes) * kGroup;
    for (Index j = 0; j < dims_; ++j) {
      const std::span<double> values = scalars(column(j));
      const double *source = &x(first, j), origin = density_.origin[j];
      for (Index row = 0; row < rows_; ++row) values[row] = source[row * x.row_stride] - origin;
      std::fill(values.begin() + rows_, values.end(), 0.0);
    }
  }

  void measure_diagonal(Index k) {
    for (Index start = 0; start < vectors_; start += kGroup) {
      Doubles distances[kGroup] = {};
      for (Index j = 0, row = k * dims_; j < dims_; ++j, ++row) {
        for (Index v = 0; v < kGroup; ++v) {
          const Doubles whitened =
              density_.whiteners[row] * column(j)[start + v] - density_.whitened_centres[row];
          distances[v] += whitened * whitened;
        }
      }
      for (Index v = 0; v < kGroup; ++v) component(k)[start + v] = distances[v];
    }
  }

  /// Takes two rows of the whitener at a time, so that each value loaded is used twice.
  template <class Width>
  void measure_full(Index k) {
    using Vector = typename Width::Type;
    constexpr Index kHalf = kGroup / 2, kStride = kBlockRows / Width::kLanes;
    const double* whitener = &density_.whiteners[k * dims_ * dims_];
    const double* centre = &density_.whitened_centres[k * dims_];
    for (Index start = 0; start < vectors_ * kLanes / Width::kLanes; start += kHalf) {
      const Vector* values = reinterpret_cast<const Vector*>(column(0)) + start;
      Vector distances[kHalf] = {};
      for (Index v = 0; v < kHalf && dims_ % 2; ++v) {
        const Vector whitened = whitener[0] * values[v] - centre[0];
        distances[v] = whitened * whitened;
      }
      for (Index i = dims_ % 2; i < dims_; i += 2) {
        const double *first = whitener + i * dims_, *second = first + dims_;
        Vector upper[kHalf], lower[kHalf];
        for (Index v = 0; v < kHalf; ++v) {
          upper[v] = -centre[i] - Vector{};
          lower[v] = second[i + 1] * values[(i + 1) * kStride + v] - centre[i + 1];
        }
        for (Index j = 0; j <= i; ++j) {
          for (Index v = 0; v < kHalf; ++v) {
            upper[v] += first[j] * values[j * kStride + v];
            lower[v] += second[j] * values[j * kStride + v];
          }
        }
        for (Index v = 0; v < kHalf; ++v) distances[v] += upper[v] * upper[v] + lower[v] * lower[v];
      }
      Vector* out = reinterpret_cast<Vector*>(component(k)) + start;
      for (Index v = 0; v < kHalf; ++v) out[v] = distances[v];
    }
  }

  /// From distances to the logs of the posteriors over each row's largest.
  void subtract_peaks(Index start) {
    Doubles peaks[kGroup];
    for (Doubles& peak : peaks) peak = simd::broadcast(-kFarthest);
    for (Index k = 0; k < density_.components; ++k) {
      Doubles* values = component(k) + start;
      const double log_peak = density_.log_peaks[k];
      for (Index v = 0; v < kGroup; ++v) {
        const Doubles distance = values[v] < kFarthest ? values[v] : simd::broadcast(kFarthest);
        const Doubles log_density = values[v] = log_peak - 0.5 * distance;
        peaks[v] = peaks[v] > log_density ? peaks[v] : log_density;
      }
    }
    for (Index k = 0; k < density_.components; ++k) {
      Doubles* values = component(k) + start;
      for (Index v = 0; v < kGroup; ++v) {
        const Doubles gap = values[v] - peaks[v];
        values[v] = gap > kLogNegligible ? gap : simd::broadcast(-kFarthest);
      }
    }
    for (Index v = 0; v < kGroup; ++v) log_peaks()[start + v] = peaks[v];
  }

  void sum_components(Index start) {
    Doubles totals[kGroup] = {};
    for (Index k = 0; k < density_.components; ++k) {
      for (Index v = 0; v < kGroup; ++v) totals[v] += component(k)[start + v];
    }
    Doubles *logs = log_totals() + start, *inverses = shares() + start;
    for (Index v = 0; v < kGroup; ++v) logs[v] = totals[v], inverses[v] = 1.0 / totals[v];
  }

  void add_component(Mixture& sums, Index k) {
    Doubles counts[4] = {};
    Doubles *posteriors = component(k), *factors = shares();
    for (Index start = 0, end = vectors_; start < end; start += 4) {
      for (Index v = 0; v < 4; ++v) counts[v] += posteriors[start + v] *= factors[start + v];
    }
    const double count = total(counts);
    if (count == 0) return;
    sums.weights[k] += count;
    Rows rows{column(0), vectors_};
    if (sums.structure.diagonal()) {
      for (Index j = 0; j < dims_; ++j) add_column<false>(sums, rows, k, j);
      return;
    }
    if (dims_ >= kManyDims) rows = gather_members(k, kNegligibleShare * count);
    for (Index j = 0; j < dims_; ++j) add_column<true>(sums, rows, k, j);
    for (Index i = dims_ - 1; i > 0; i -= 2) {
      Index j = 0;
      for (; j + 4 <= i; j += 4) add_products<4>(sums, rows, k, i, j);
      if (i - j == 3) add_products<3>(sums, rows, k, i, j);
      if (i - j == 2) add_products<2>(sums, rows, k, i, j);
      if (i - j == 1) add_products<1>(sums, rows, k, i, j);
    }
  }

  /// The rows whose posteriors exceed `least`, with those moved to the front of component(k); or
  /// all rows, if too few would be left out to pay for the copy.
  Rows gather_members(Index k, double least) {
    const std::span<double> posteriors = scalars(component(k));
    Index count = 0;
    for (const double posterior : posteriors) count += posterior > least;
    if (count * (dims_ + 2 * kManyDims) > rows_ * dims_) return {column(0), vectors_};
    int kept[kBlockRows + 1];
    for (int row = 0, next = 0; row < rows_; ++row) {
      kept[next] = row;
      next += posteriors[row] > least;
    }
    const Index vectors = ceil_div(count, 4 * kLanes) * 4;
    std::fill(kept + count, kept + vectors * kLanes, 0);
    const auto gather = [&](const double* source, Doubles* target) {
      for (Index v = 0; v < vectors; ++v) {
        Doubles values;
        for (Index lane = 0; lane < kLanes; ++lane) values[lane] = source[kept[v * kLanes + lane]];
        target[v] = values;
      }
    };
    for (Index j = 0; j < dims_; ++j) gather(scalars(column(j)).data(), members(j));
    gather(posteriors.data(), component(k));
    std::fill(posteriors.begin() + count, posteriors.begin() + vectors * kLanes, 0.0);
    return {members(0), vectors};
  }

  template <bool KeepDeviations>
  void add_column(Mixture& sums, Rows rows, Index k, Index j) {
    const double centre = density_.centres[k * dims_ + j];
    const Doubles *values = rows.columns + j * kVectors, *posteriors = component(k);
    Doubles* weighted = weighted_deviations(j);
    Doubles first[4] = {}, second[4] = {};
    for (Index start = 0; start < rows.vectors; start += 4) {
      for (Index lane = 0, v = start; lane < 4; ++lane, ++v) {
        const Doubles deviation = values[v] - centre, product = posteriors[v] * deviation;
        first[lane] += product;
        second[lane] += product * deviation;
        if constexpr (KeepDeviations) weighted[v] = product;
      }
    }
    sums.mean(k)[j] += total(first);
    sums.covariance(k)[sums.variance_cell(j)] += total(second);
  }

  /// The cells below the diagonal in rows i - 1 and i, and `Width` columns from j on.
  template <int Width>
  void add_products(Mixture& sums, Rows rows, Index k, Index i, Index j) const {
    const Doubles *upper = weighted_deviations(i - 1), *lower = weighted_deviations(i);
    const Doubles* columns = rows.columns + j * kVectors;
    const double* centre = &density_.centres[k * dims_ + j];
    Doubles upper_sums[Width] = {}, lower_sums[Width] = {};
    for (Index v = 0; v < rows.vectors; ++v) {
      for (int c = 0; c < Width; ++c) {
        const Doubles deviation = columns[c * kVectors + v] - centre[c];
        upper_sums[c] += upper[v] * deviation;
        lower_sums[c] += lower[v] * deviation;
      }
    }
    const std::span<double> scatter = sums.covariance(k);
    for (int c = 0; c < Width; ++c) {
      if (j + c < i - 1) scatter[(i - 1) * dims_ + j + c] += simd::sum(upper_sums[c]);
      scatter[i * dims_ + j + c] += simd::sum(lower_sums[c]);
    }
  }

  const Density& density_;
  const Index dims_;
  const std::unique_ptr<Doubles[], Release> storage_;
  Index first_ = 0, rows_ = 0, vectors_ = 0;
};

}  // namespace
}  // namespace occamx::mixture
