// Fills missing cells from the nearest observed cells of their lane.
#pragma once

#include <span>
#include <variant>

#include "kernels/lanes.hpp"
#include "kernels/workers.hpp"

namespace occamx::ring {

struct Options {
  /// A missing cell gets the mean of this many observed ones, or of all if there are fewer.
  Index k;
  /// Longer runs of missing cells are left as they are.
  Index max_gap;
  bool ends_join;
  /// When each step happened, in ascending order. Without times, steps are evenly spaced.
  std::variant<std::monostate, std::span<const Index>, std::span<const double>> times;
};

struct Shortfall {
  /// Some lane has no observed cell.
  bool empty_lane = false;
  /// Some cell's donors hold both infinities, so that their mean is undefined.
  bool undefined_mean = false;
};

/// Copies `values` to the C-contiguous `out`, with NaN cells filled. Ties go to the earlier cell.
template <class T>
Shortfall fill(const Lanes<const T>& values, const Options& options, T* out, Workers& workers);

}  // namespace occamx::ring
