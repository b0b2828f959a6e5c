// Resamples the means of many columns at once.
#pragma once

#include <span>

#include "kernels/bootstrap/blocks.hpp"
#include "kernels/matrix.hpp"
#include "kernels/workers.hpp"

namespace occamx::bootstrap {

/// The matrices are models x resamples, and hold each model's values in its own unit.
template <class Real>
struct Resampled {
  std::span<double> gains;  ///< the mean of baseline - loss
  std::span<double> units;  ///< the largest magnitude among the model's losses and the baseline
  Matrix<Real> shifts;      ///< how far the resample moved the gain
  Matrix<Real> variances;   ///< of that shift, as the resample's own blocks estimate it
};

/// `losses` is rows x models. Gains are centred in double precision, then summed as `Real`.
template <class Loss, class Real>
void resample(Matrix<const Loss> losses, std::span<const double> baseline, Scheme scheme,
              Resampled<Real> out, Workers& workers);

}  // namespace occamx::bootstrap
