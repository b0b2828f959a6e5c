// Finds the likeliest sound fit of each of several mixtures.
#pragma once

#include "kernels/mixture/fitter.hpp"

namespace occamx::mixture {

struct Candidate {
  Structure structure;
  Index components;
};

/// A fit for each candidate; singular where every start collapsed.
///
/// Candidates start from k-means and from each other's fits, and the effort goes to those that
/// could win. Scale-free structures ignore the others, so the columns' units never change their
/// fits.
std::vector<Fit> search(const Points& points, std::span<const Candidate> candidates,
                        const SearchOptions& options, Workers& workers);

}  // namespace occamx::mixture
