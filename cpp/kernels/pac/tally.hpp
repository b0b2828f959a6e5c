// Runs trials of any survival process and keeps only their running sums.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/random.hpp"
#include "kernels/workers.hpp"

namespace occamx::pac {

struct Plan {
  Index rounds;
  Index trials;
  std::uint64_t seed;
};

/// Bin j counts the values in [j, j + 1) x 2^shift. Bins widen only to keep their number bounded.
struct Histogram {
  std::vector<Index> counts;
  int shift = 0;

  void add(Index value, Index count = 1);
};

/// Sums over trials, with one element for each of the rounds 0 .. plan.rounds.
struct Tally {
  /// Powers are taken about a typical number of survivors, so that moments do not cancel.
  std::vector<double> centre;
  /// Of (survivors - centre) to the powers 1 to 4.
  std::array<std::vector<double>, 4> power_sums;
  std::vector<double> trials_with_any;
  Histogram last_round;
};

/// Writes the survivors after each round (a column) of a few trials (the rows), which arrive as
/// zeros. It may keep scratch space, since each thread has its own copy.
using Trials = std::function<void(Random& random, Matrix<double> survivors)>;
inline constexpr Index kMaxTrialsAtOnce = 32;

/// `nanoseconds` is a rough time for one trial.
Tally tally(const Trials& trials, double nanoseconds, const Plan& plan, Workers& workers);

}  // namespace occamx::pac
