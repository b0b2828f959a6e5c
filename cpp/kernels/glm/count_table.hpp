// The terms of a count likelihood that depend on the counts but not on their means.
#pragma once

#include <span>
#include <vector>

namespace occamx::glm {

/// A function of log theta, with its first two derivatives.
struct Curve {
  double value = 0, slope = 0, bend = 0;
};

/// Counts with their weights, repeats merged. Every sum below is weighted, over the counts y.
class CountTable {
 public:
  CountTable() = default;
  CountTable(std::span<const double> counts, std::span<const double> weights);

  double total() const { return total_; }
  double largest() const { return largest_; }
  /// The sum of log y!.
  double log_factorials() const { return log_factorials_; }
  /// The sum of log(gamma(y + theta) / (gamma(theta) theta^y)), accurate at any theta.
  Curve log_rising(double theta) const;
  /// The log-likelihood when each mean equals its count; theta is infinite for the Poisson.
  double saturated(double theta) const;

 private:
  struct Entry {
    double count, weight;
  };

  std::vector<Entry> entries_;  // zeros add nothing, so they are left out
  double total_ = 0;
  double largest_ = 0;
  double log_factorials_ = 0;
};

}  // namespace occamx::glm
