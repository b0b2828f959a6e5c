// Posterior sums over the models below a node, carried back up the tree.
//
// A column's coefficient is a linear function of those decided after it, and putting it in
// gives that function. So the sums of a subtree gain a row at each column that is in, and no model
// is ever solved for. With z = 1 for the target and minus the coefficient for a column, row i holds
// the weighted sums of z[i] z[j] for j up to i, then of z[i], then of the column's indicator.
#pragma once

#include "kernels/subsets/triangle.hpp"

namespace occamx::subsets::moments {

/// Before the rows comes the sum of Posterior::spread.
inline constexpr Index kSpread = 0;

constexpr Index product(int i, int j) { return 1 + row_start(i) + 2 * i + j; }
constexpr Index mean(int i) { return product(i, i + 1); }
constexpr Index mass(int i) { return product(i, i + 2); }
constexpr Index size(int columns) { return product(columns + 1, 0); }

/// Empties `below`, the sums over the models that hold the next column, into `sums`. `own` is as
/// Remainder::take_next wrote it, and `scratch` has room for as much.
template <class Count>
void fold(Count others, const Quad* __restrict own, Quad* __restrict below,
          Quad* __restrict scratch, Quad* __restrict sums) {
  const int last = others + 1;
  const auto move = [&](Index index) {
    const Quad value = below[index];
    sums[index] += value;
    below[index] = -Quad{};  // adding this zero compiles to nothing, unlike the positive one
    return value;
  };
  sums[mass(last)] += move(mass(0));
  Quad square = move(kSpread) / own[last], total = -own[0] * move(mean(0));
  scratch[0] = -own[0] * move(product(0, 0));
  repeat(others, [&](auto before_it) {
    const int i = before_it + 1;
    const Quad multiplier = own[last - i];
    Quad cross = -multiplier * move(product(i, i));
    const auto mix = [&](int j, Quad other_multiplier) {
      const Quad value = move(product(i, j));
      cross -= other_multiplier * value;
      scratch[j] -= multiplier * value;
    };
    mix(0, own[0]);
    repeat(before_it, [&](int j) { mix(j + 1, own[last - j - 1]); });
    scratch[i] = cross;
    total -= multiplier * move(mean(i));
    move(mass(i));
  });
  sums[product(last, 0)] += scratch[0];
  square -= own[0] * scratch[0];
  repeat(others, [&](int j) {
    sums[product(last, j + 1)] += scratch[j + 1];
    square -= own[last - j - 1] * scratch[j + 1];
  });
  sums[product(last, last)] += square;
  sums[mean(last)] += total;
}

/// Empties `from` into `sums`, where row i of the first is row places[i] of the second.
inline void unsort(int columns, const int* places, Quad* from, Quad* sums) {
  sums[kSpread] += from[kSpread];
  for (int i = 0; i <= columns; ++i) {
    const int place = places[i];
    for (int j = 0; j <= i; ++j) {
      sums[product(std::max(place, places[j]), std::min(place, places[j]))] += from[product(i, j)];
    }
    sums[mean(place)] += from[mean(i)];
    sums[mass(place)] += from[mass(i)];
  }
  std::fill_n(from, size(columns), Quad{});
}

}  // namespace occamx::subsets::moments
