// The least-squares subset of each size, by branch and bound.
#pragma once

#include <vector>

#include "kernels/subsets/space.hpp"
#include "kernels/workers.hpp"

namespace occamx::subsets {

struct Subset {
  /// Infinite if no subset has this size without collinear columns.
  double unexplained = kInfinity;
  std::vector<int> columns;
};

/// One subset for each number of columns up to space.max_columns. `reduced` is any matrix with the
/// Gram matrix of the centred columns and, last, the target. Priors and heredity play no part.
std::vector<Subset> best_subsets(Matrix<const double> reduced, const Space& space,
                                 Workers& workers);

}  // namespace occamx::subsets
