// Closed forms for independent hypotheses that each have to be right in every round.
#pragma once

#include <span>

#include "kernels/workers.hpp"

namespace occamx::pac {

// Each error rate stands for exp(log_copies) hypotheses, which may be more than a double holds.
// Both return NaN if a rate lies outside [0, 1].

double expected_survivors(std::span<const double> errors, double log_copies, double rounds,
                          Workers& workers);

/// The chance that at least one survives.
double survival_probability(std::span<const double> errors, double log_copies, double rounds,
                            Workers& workers);

}  // namespace occamx::pac
