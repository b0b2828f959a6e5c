// The sequence of tests behind Hansen, Lunde and Nason's model confidence set.
#pragma once

#include <span>

#include "kernels/matrix.hpp"
#include "kernels/workers.hpp"

namespace occamx::bootstrap {

/// Step s tests the models order[s..], then drops order[s]. The last step tests one model alone.
struct Elimination {
  std::span<Index> order;
  std::span<double> ranges;    ///< the largest t statistic between two of a step's models
  Matrix<double> null_ranges;  ///< steps x resamples: the same in each resample
};

/// `gains` must descend. `shifts` is models x resamples, with contiguous rows, as is the output.
/// `resolutions` are the rounding errors of the gains, below which no difference counts.
/// `wobbles` are random ratios of a true standard error to its estimate, more than the resamples.
/// Each pair's resampled statistics are multiplied by a stretch of them.
void eliminate(std::span<const double> gains, std::span<const double> resolutions,
               Matrix<const double> shifts, std::span<const double> wobbles, Elimination out,
               Workers& workers);

}  // namespace occamx::bootstrap
