// Where EM starts from.
#pragma once

#include "kernels/mixture/density.hpp"
#include "kernels/random.hpp"

namespace occamx::mixture {

/// The points' mean and covariance, or only their variances, as a mixture of one component.
Mixture overall_moments(const Points& points, bool diagonal, Workers& workers);

/// One component whose variances are the columns', or 1 for a constant column.
Mixture standard_metric(const Points& points, Workers& workers);

/// Spread seeds (k-means++) find small clusters, but also give every outlier a component. Among
/// many columns they often put two in one cluster and none in another, which EM cannot mend; a
/// surplus of them, merged afterwards, seldom does. That takes a diagonal metric.
enum class Seeding { kSpread, kUniform, kSurplus };

/// Seeds and a few of Lloyd's steps, in the metric of the one component of `metric`, which must not
/// be singular. The start gives each row wholly to its nearest centre.
Mixture k_means(const Points& points, const Mixture& metric, Index components, Seeding seeding,
                Random& random, Workers& workers);

/// For each component in turn, the mixture with that one cut in two across the direction in which
/// its rows spread most, as measured by the variances of `metric`.
std::vector<Mixture> splits(const Points& points, const Mixture& mixture, const Mixture& metric,
                            Workers& workers);

Mixture without_component(Mixture mixture, Index k);

/// The moments of the groups that `labels` form; each must hold some weight.
Mixture group_moments(const Points& points, std::span<const Index> labels, Index components,
                      bool diagonal, Workers& workers);

}  // namespace occamx::mixture
