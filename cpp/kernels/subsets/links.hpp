// Terms that a chain may need to change at once.
#pragma once

#include <array>
#include <vector>

#include "kernels/subsets/space.hpp"

namespace occamx::subsets {

using TermPair = std::array<int, 2>;

struct Links {
  /// Strongly correlated terms, children with parents, and any two of a circuit.
  std::vector<TermPair> pairs;
  /// Three or more terms that are nearly collinear, so that some can stand in for the others.
  std::vector<std::vector<int>> circuits;
};

Links find_links(Matrix<const double> gram, const Space& space);

}  // namespace occamx::subsets
