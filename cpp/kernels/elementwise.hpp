// Vectorised exp and log over whole buffers.
#pragma once

#include <span>

namespace occamx {

/// Exactly zero below -708, -inf included.
void exp_in_place(std::span<double> values);

void log_in_place(std::span<double> values);

/// log(sum(exp(values))) without overflow; -inf if there are none.
double log_sum_exp(std::span<const double> values);

}  // namespace occamx
