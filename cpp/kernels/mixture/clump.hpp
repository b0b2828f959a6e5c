// Finds a small, tight cluster inside another, which neither a sample nor a split would show.
#pragma once

#include <optional>

#include "kernels/mixture/model.hpp"
#include "kernels/workers.hpp"

namespace occamx::mixture {

/// The mixture with one more component, where the rows lie most clearly thicker than it expects.
/// Nothing if chance explains every clump.
std::optional<Mixture> with_clump(const Points& points, Mixture mixture, Workers& workers);

}  // namespace occamx::mixture
