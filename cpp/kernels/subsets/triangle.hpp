// A least-squares problem as a packed factor L D L', and the rotations that edit it.
//
// Position 0 is the target and positions 1 to m are columns, eliminated from m downwards. Row i
// holds its multipliers for positions 0 to i - 1 and then its pivot, so the pivot of row 0 is the
// residual sum of squares. The rotations are Gentleman's, as stable as Givens' and without square
// roots. T is a double, or a Quad of four problems side by side.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "kernels/matrix.hpp"
#include "kernels/subsets/quad.hpp"

namespace occamx::subsets {

constexpr Index row_start(Index position) { return position * (position + 1) / 2; }
constexpr Index triangle_size(Index columns) { return row_start(columns + 1); }

template <class T>
const T& pivot(const T* factor, int position) {
  return factor[row_start(position) + position];
}

/// The factor of no rows. Its pivots are far below rounding, and spare every test for a zero.
template <class T>
std::vector<T> empty_factor(int columns) {
  std::vector<T> factor(triangle_size(columns));
  for (int i = 0; i <= columns; ++i) factor[row_start(i) + i] += 1e-36;
  return factor;
}

/// Adds a weighted row of data to a factor of `columns` columns, overwriting the row.
template <class T>
void add_row(Index columns, T* __restrict row, T weight, T* __restrict factor) {
  // Carrying 1 + the row's leverage, not its weight, keeps divisions out of the dependency chain.
  T leverage = T{} + 1;
  T left = weight;
  for (Index i = columns; i > 0; --i) {
    T* own = factor + row_start(i);
    const T entry = row[i], ratio = entry / own[i], before = leverage;
    leverage += weight * entry * ratio;
    const T inverse = 1 / leverage;
    own[i] += left * entry * entry;
    left = weight * inverse;
    const T cosine = before * inverse, sine = left * ratio;
    for (Index j = 0; j < i; ++j) {
      const T multiplier = own[j];
      own[j] = cosine * multiplier + sine * row[j];
      row[j] -= entry * multiplier;
    }
  }
  factor[0] += left * row[0] * row[0];
}

// A search decides the columns of a factor from position 1 upwards. It lists the undecided ones the
// other way round, as `order`: order[0] is the target, and the last is the next to be decided.

/// The factor of `data` with its columns in that order.
inline std::vector<double> factor_in_order(Matrix<const double> data, std::span<const int> order) {
  const int columns = static_cast<int>(order.size()) - 1;
  std::vector<double> factor = empty_factor<double>(columns), row(order.size());
  for (Index r = 0; r < data.rows; ++r) {
    row[0] = data(r, order[0]);
    for (int i = 1; i <= columns; ++i) row[i] = data(r, order[columns + 1 - i]);
    add_row(columns, row.data(), 1.0, factor.data());
  }
  return factor;
}

/// What is left of a factor once its first `gone` columns are left out.
template <class T>
struct Remainder {
  const T* factor;
  int gone;
  /// Of the model with all the columns that are left.
  T unexplained;

  static Remainder whole(const T* factor) { return {factor, 0, factor[0]}; }

  /// Row i of the factor that this stands for. The target's entry is not at 0, but at -gone.
  const T* row(int i) const { return factor + row_start(gone + i) + gone; }

  /// Leaves the next column out, which takes no rotation.
  Remainder without_next() const {
    const T* next = row(1);
    return {factor, gone + 1, unexplained + next[1] * next[-gone] * next[-gone]};
  }

  /// Puts the next column in, and writes the factor of the `others` given it. `own` gets the
  /// multipliers of the target and the others on that column, by position, and then its pivot.
  template <class Count>
  void take_next(Count others, T* __restrict own, T* __restrict rest) const {
    T merged = row(1)[1];
    own[0] = row(1)[-gone];
    repeat(others, [&](auto before_it) {
      const int i = before_it + 1;
      const T* __restrict source = row(i + 1);
      T* target = rest + row_start(i);
      const T link = source[1], length = source[i + 1], overlap = length * link, earlier = merged;
      merged += overlap * link;
      const T inverse = 1 / merged, cosine = earlier * inverse, sine = overlap * inverse;
      const auto rotate = [&](int j, T entry) {
        target[j] = entry - link * own[j];
        own[j] = cosine * own[j] + sine * entry;
      };
      rotate(0, source[-gone]);
      repeat(before_it, [&](int j) { rotate(j + 1, source[j + 2]); });
      own[i] = sine;
      target[i] = length * cosine;
    });
    own[others + 1] = merged;
    rest[0] = unexplained;
  }

  /// Writes it as a factor of its own. `out` may be `factor`.
  void copy(int columns, T* out) const {
    for (int i = 1; i <= columns; ++i) {
      out[row_start(i)] = row(i)[-gone];
      for (int j = 1; j <= i; ++j) out[row_start(i) + j] = row(i)[j];
    }
    out[0] = unexplained;
  }
};

/// Exchanges positions i - 1 and i.
template <class T>
void exchange(int columns, T* factor, int i) {
  T* __restrict upper = factor + row_start(i);
  T* __restrict lower = factor + row_start(i - 1);
  const T link = upper[i - 1], first = upper[i];
  const T merged = lower[i - 1] + first * link * link;
  const T inverse = 1 / merged;
  const T cosine = lower[i - 1] * inverse, sine = first * link * inverse;
  for (int j = 0; j < i - 1; ++j) {
    const T a = upper[j], b = lower[j];
    upper[j] = cosine * b + sine * a;
    lower[j] = a - link * b;
  }
  upper[i] = merged;
  upper[i - 1] = sine;
  lower[i - 1] = first * cosine;
  for (int k = i + 1; k <= columns; ++k) {
    std::swap(factor[row_start(k) + i - 1], factor[row_start(k) + i]);
  }
}

/// Reorders columns so that the terms which are dearest to drop are decided first. Leaving one out
/// then raises the residual at once, which is what lets a search cut its branches early.
class Sorter {
 public:
  /// `owners` gives each column's term.
  explicit Sorter(std::vector<int> owners);

  /// Sorts `factor` and `order` by the costs that `guide` implies.
  template <class T>
  void sort(int columns, const double* guide, T* factor, int* order) {
    measure(columns, guide, order);
    for (int next = 2; next <= columns; ++next) {
      for (int i = next; i > 1 && key(order[i]) < key(order[i - 1]); --i) {
        exchange(columns, factor, columns + 2 - i);
        std::swap(order[i], order[i - 1]);
      }
    }
  }

 private:
  void measure(int columns, const double* factor, const int* order);
  std::pair<double, int> key(int column) const {
    return {term_costs_[owners_[column]], owners_[column]};
  }

  std::vector<int> owners_;
  std::vector<double> term_costs_, inverse_, precisions_;
};

}  // namespace occamx::subsets
