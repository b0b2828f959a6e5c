// Inclusion probabilities and their Monte Carlo errors, from batches of sweeps.
#pragma once

#include <span>
#include <vector>

#include "kernels/subsets/chain.hpp"

namespace occamx::subsets {

inline constexpr int kChains = 8;

struct Draw {
  std::vector<int> terms;
  double weight;
};

struct Batch {
  Index sweeps;
  std::vector<TermTally> tallies;
  /// Evenly spaced models.
  std::vector<Draw> draws;
};

/// For each chain, equally many batches of equal length.
using Batches = std::vector<std::vector<Batch>>;

/// The first batch is burn-in, which so grows with the run.
inline std::span<const Batch> after_burn_in(const std::vector<Batch>& run) {
  return std::span(run).subspan(1);
}

/// One batch of twice the length, which keeps every second draw if there would be too many.
Batch join(Batch first, Batch second, Index most_draws);

struct Inclusion {
  std::vector<double> probabilities, errors;
};

Inclusion estimate_inclusion(const Batches& batches, Workers& workers);

}  // namespace occamx::subsets
