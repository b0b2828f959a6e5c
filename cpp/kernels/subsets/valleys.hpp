// Lets chains cross between small models and large ones.
//
// With more columns than rows, the posterior of the number of terms often has two peaks: a few real
// effects, and many terms that fit the noise. The chains sample as if the valley between them were
// filled, and what they see there counts for that much less.
#pragma once

#include <span>
#include <vector>

namespace occamx::subsets {

/// What the updates of single terms saw in the models with one number of terms.
struct Flow {
  double updates = 0;
  /// The summed chances of accepting one term more, and one fewer, in a chain with no boost.
  double up = 0, down = 0;
};

/// By number of terms, a factor of 1 or more on the weight. All are 1 if there is one peak.
std::vector<double> valley_boosts(std::span<const Flow> flows);

}  // namespace occamx::subsets
