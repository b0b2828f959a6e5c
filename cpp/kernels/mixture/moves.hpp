// Finds where a component would do more good, at the cost of a few passes over the rows.
#pragma once

#include "kernels/mixture/em.hpp"

namespace occamx::mixture {

/// A few starts in which two components merge and another splits, the most promising first. There
/// are none if every merger costs far more than any split gains. `metric` is as for `splits`.
std::vector<Mixture> promising_moves(const Points& points, const Mixture& mixture,
                                     const Mixture& metric, Workers& workers);

}  // namespace occamx::mixture
