// How many hypotheses are still right after each round.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/pac/tally.hpp"

namespace occamx::pac {

/// Independent hypotheses that share one error rate.
Tally survive_equal(Index hypotheses, double error, const Plan& plan, Workers& workers);

/// Independent hypotheses, each with its own error rate.
Tally survive_unequal(std::span<const double> errors, const Plan& plan, Workers& workers);

/// A hypothesis errs when sqrt(correlation) x the round's shared normal + sqrt(1 - correlation) x
/// its own normal falls below its threshold. One threshold stands for all the hypotheses.
Tally survive_correlated(Index hypotheses, std::span<const double> thresholds, double correlation,
                         const Plan& plan, Workers& workers);

/// Each round is a random row of `correct`, which holds one bit a hypothesis, padded with zeros.
Tally survive_resampled(Matrix<const std::uint64_t> correct, Index hypotheses, const Plan& plan,
                        Workers& workers);

}  // namespace occamx::pac
