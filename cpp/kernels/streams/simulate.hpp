// Many runs of coin tosses, summarised trial by trial without storing them.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/workers.hpp"

namespace occamx::streams {

/// One value a trial in each. SDs are sample SDs; a statistic of too few runs is NaN.
struct Summary {
  std::span<double> diff_mean, diff_sd, ratio_mean, ratio_sd;
  /// The runs whose ratio is finite, over which its statistics are taken.
  std::span<double> ratio_count;
};

/// The summary must start as zeros.
void simulate(Index repeats, double p, std::uint64_t seed, const Summary& summary,
              Workers& workers);

}  // namespace occamx::streams
