// A linear model's posterior by interpolation, so that every prior costs the same few nanoseconds.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "kernels/elementwise.hpp"
#include "kernels/matrix.hpp"
#include "kernels/subsets/bayes_factor.hpp"
#include "kernels/subsets/quad.hpp"

namespace occamx::subsets {

/// Slots that threads fill on first use. A slot's value must not depend on who fills it.
template <class T>
class LazyArray {
 public:
  explicit LazyArray(Index size) : slots_(size) {}

  const T* find(Index slot) const { return slots_[slot].load(std::memory_order_acquire); }

  const T* fill(Index slot, T value) const {
    const std::lock_guard lock(mutex_);
    const T* stored = &values_.emplace_back(std::move(value));
    slots_[slot].store(stored, std::memory_order_release);
    return stored;
  }

 private:
  mutable std::vector<std::atomic<const T*>> slots_;
  mutable std::deque<T> values_;
  mutable std::mutex mutex_;
};

/// The four models of a Quad hold none, either and both of two further columns.
inline constexpr int kLaneSizes[4] = {0, 1, 1, 2};

/// The axis is R^2 / (1 - R^2) plus a small offset. Its floating-point bits name a cell, and each
/// cell of each size holds a polynomial.
class FitTable {
 public:
  /// The fields of Posterior in a looked-up Quad.
  enum Field { kLogBayesFactor, kShrinkage, kShrinkageSquared, kSpread };

  /// Fits better than `least_unexplained` are exact but for rounding, and count as that.
  FitTable(const SlopePrior& prior, int max_size, double least_unexplained);

  const SlopePrior& prior() const { return prior_; }
  Index cells() const { return cells_; }

  template <class T>
  T coordinate(T unexplained) const {
    const T share = clamp(unexplained);
    return (1 - share) / share + offset_;
  }

  Index cell(double coordinate) const {
    return static_cast<Index>(std::bit_cast<std::uint64_t>(coordinate) >> shift_) - first_cell_;
  }

  /// The worst fit that falls in a cell.
  double unexplained_at(Index cell) const { return unexplained(edge(cell)); }

  Quad at(double coordinate, int size) const {
    const Cell& found = find(cell(coordinate), size);
    return found.is_kinked ? compute(coordinate, size) : found.at(coordinate - found.centre);
  }

  /// The fields for the models of a twig. Entry i has as many columns beyond `size` as i has bits
  /// set, and in each lane kLaneSizes more.
  template <int Count>
  void look_up(const Quad (&unexplained)[Count], int size, Quads (&fits)[Count]) const {
    if (prior_.kind == SlopePrior::Kind::kFixed) return at_fixed_g(unexplained, size, fits);
    // Finding all cells before reading any lets their cache misses overlap.
    Quad coordinates[Count];
    const Cell* found[Count][4];
    for (int i = 0; i < Count; ++i) coordinates[i] = coordinate(unexplained[i]);
    const auto size_of = [&](unsigned i, int lane) {
      return size + std::popcount(i) + kLaneSizes[lane];
    };
    for (int i = 0; i < Count; ++i) {
      repeat(Constant<4>{}, [&](int lane) {
        found[i][lane] = &find(cell(coordinates[i][lane]), size_of(i, lane));
      });
    }
    for (int i = 0; i < Count; ++i) {
      Quads lanes;
      repeat(Constant<4>{}, [&](int lane) {
        const Cell& own = *found[i][lane];
        const double point = coordinates[i][lane];
        lanes.rows[lane] =
            own.is_kinked ? compute(point, size_of(i, lane)) : own.at(point - own.centre);
      });
      fits[i] = transpose(lanes);
    }
  }

  /// The log Bayes factors of one such Quad, but cheaper: never too low, and barely too high.
  Quad log_ceiling(Quad coordinates, int size) const {
    const QuadBits leading = QuadBits(coordinates) >> shift_;
    Quads cubics;
    repeat(Constant<4>{}, [&](int lane) {
      cubics.rows[lane] = find(leading[lane] - first_cell_, size + kLaneSizes[lane]).ceiling;
    });
    const Quad x = coordinates - Quad((2 * leading + 1) << (shift_ - 1));
    const auto [c0, c1, c2, c3] = transpose(cubics).rows;
    return c0 + c1 * x + (c2 + c3 * x) * (x * x);
  }

  /// A chain waits for this at every step, so it reads less memory than at() and has less latency.
  double log_bayes_factor(double unexplained, int size) const {
    const double point = coordinate(unexplained);
    const Cell& found = find(cell(point), size);
    if (found.is_kinked) return compute(point, size)[kLogBayesFactor];
    const double *c = found.log_coefficients, x = point - found.centre, x2 = x * x;
    return (c[0] + c[1] * x + (c[2] + c[3] * x) * x2) +
           (c[4] + c[5] * x + (c[6] + c[7] * x) * x2) * (x2 * x2);
  }

  /// E[sigma^2], from the other fields.
  template <class T>
  T noise(T unexplained, T shrinkage, T shrinkage_squared, T spread) const {
    return spread +
           ((1 - shrinkage) - (1 - unexplained) * (shrinkage - shrinkage_squared)) * noise_scale_;
  }

 private:
  static constexpr int kNodes = 8;

  struct Cell {
    /// A cubic that lies above the log Bayes factor.
    Quad ceiling;
    double centre;
    /// Empirical Bayes has a kink where g leaves zero, which no polynomial follows.
    bool is_kinked;
    double log_coefficients[kNodes];
    Quad coefficients[kNodes];

    Quad at(double x) const {
      Quad value = coefficients[kNodes - 1];
      repeat(Constant<kNodes - 1>{},
             [&](int i) { value = value * x + coefficients[kNodes - 2 - i]; });
      return value;
    }
  };

  template <class T>
  T clamp(T unexplained) const {
    const T floor = T{} + least_unexplained_, one = T{} + 1;
    const T raised = unexplained > floor ? unexplained : floor;
    return raised < one ? raised : one;
  }

  /// For a fixed g, one vector logarithm is cheaper still than four look-ups.
  template <int Count>
  void at_fixed_g(const Quad (&unexplained)[Count], int size, Quads (&fits)[Count]) const {
    const double shrinkage = idle_slope_.shrinkage;
    const Quad lane_sizes{kLaneSizes[0], kLaneSizes[1], kLaneSizes[2], kLaneSizes[3]};
    Quad logs[Count];
    for (int i = 0; i < Count; ++i) {
      logs[i] = shrinkage * clamp(unexplained[i]) + unshrunk_;
      fits[i] = {Quad{}, Quad{} + shrinkage, Quad{} + idle_slope_.shrinkage_squared,
                 idle_slope_.spread * logs[i]};
    }
    log_in_place(as_doubles(logs));
    for (unsigned i = 0; i < Count; ++i) {
      const Quad sizes = lane_sizes + 1.0 * (size + std::popcount(i));
      fits[i].rows[kLogBayesFactor] =
          idle_slope_.log_bayes_factor * sizes - 0.5 * (prior_.rows - 1) * logs[i];
    }
  }

  const Cell& find(Index index, int size) const {
    const Cell* found = table_.find(size * cells_ + index);
    if (!found) [[unlikely]]
      found = build(index, size);
    return *found;
  }

  double edge(Index cell) const {
    return std::bit_cast<double>(static_cast<std::uint64_t>(cell + first_cell_) << shift_);
  }
  double unexplained(double coordinate) const { return 1 / (1 + (coordinate - offset_)); }
  [[gnu::cold]] Quad compute(double coordinate, int size) const;
  [[gnu::cold]] const Cell* build(Index index, int size) const;
  void interpolate(double reach, int size, Cell& out) const;

  SlopePrior prior_;
  /// Of one slope that explains nothing.
  Posterior idle_slope_;
  double least_unexplained_, unshrunk_, noise_scale_, offset_;
  int shift_;
  Index first_cell_, cells_;
  LazyArray<Cell> table_;
};

}  // namespace occamx::subsets
