// Statistics of a Bernoulli stream after each trial.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/lanes.hpp"
#include "kernels/workers.hpp"

namespace occamx::streams {

/// Signed and unsigned integers read alike: 0 and 1 have the same bits in both.
enum class Encoding { kBool, kInt8, kInt16, kInt32, kInt64, kFloat32, kFloat64 };

struct Tosses {
  Lanes<const char> bytes;
  Encoding encoding;
  /// How many trials came before these, and how many were ones in each lane (empty for none).
  Index earlier_trials = 0;
  std::span<const Index> earlier_ones;
};

/// Whether every toss is 0 or 1.
bool all_binary(const Tosses& tosses, Workers& workers);

// Each writes a C-contiguous array of the tosses' shape. It returns false, leaving that array
// unspecified, if a toss is neither 0 nor 1.

/// |ones - zeros|.
bool running_diff(const Tosses& tosses, Index* out, Workers& workers);

/// ones / zeros.
bool running_ratio(const Tosses& tosses, double* out, Workers& workers);

/// The log Bayes factor of a Beta(a, b) bias against the bias p, continuing from `earlier` (one a
/// lane, or empty).
bool running_log_bayes_factor(const Tosses& tosses, double p, double a, double b,
                              std::span<const double> earlier, double* out, Workers& workers);

}  // namespace occamx::streams
