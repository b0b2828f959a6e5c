// The sequence of tests behind Hansen, Lunde and Nason's model confidence set.
#pragma once

#include <span>

#include "kernels/bootstrap/blocks.hpp"
#include "kernels/matrix.hpp"
#include "kernels/workers.hpp"

namespace occamx::bootstrap {

/// The models, best first and all in one unit. The matrices have a contiguous row for each.
struct Contest {
  std::span<const double> gains;
  std::span<const double> resolutions;  ///< rounding errors, below which no difference counts
  Matrix<const double> shifts;          ///< by resample: how far it moved the gain
  /// By row of the data: its centred loss over the number of rows, or with blocks the sum of those
  /// before it. Without any, a resample is not divided by its own standard errors.
  Matrix<const double> terms;
  Scheme scheme;       ///< that gave the shifts
  double least_share;  ///< of a gap's variance that a resample can be taken to have
};

/// Step s tests the models order[s..], then drops order[s]. The last step tests one model alone.
struct Elimination {
  std::span<Index> order;
  std::span<double> ranges;    ///< the largest t statistic between two of a step's models
  std::span<Index> exceeding;  ///< how many resamples have one as large
};

void eliminate(const Contest& contest, Elimination out, Workers& workers);

}  // namespace occamx::bootstrap
