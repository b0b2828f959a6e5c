// Where EM starts from.
#pragma once

#include "kernels/mixture/em.hpp"

namespace occamx::mixture {

/// The points' mean and covariance, or only their variances, as a mixture of one component.
Mixture overall_moments(const Points& points, bool diagonal, Workers& workers);

/// k-means++ and `steps` of Lloyd's, in the metric of the one component of `metric`, which must not
/// be singular. The start gives each row wholly to its nearest centre.
Mixture k_means(const Points& points, const Mixture& metric, Index components, int steps,
                Random& random, Workers& workers);

}  // namespace occamx::mixture
