#include "kernels/subsets/fit_table.hpp"

#include <cmath>
#include <numbers>

namespace occamx::subsets {
namespace {

/// The error of a log Bayes factor grows with the rows, and falls 256-fold with each further bit.
int bits_per_octave(double rows) { return rows < 200 ? 3 : rows < 50'000 ? 4 : 5; }

}  // namespace

FitTable::FitTable(const SlopePrior& prior, int max_size, double least_unexplained)
    : prior_(prior),
      idle_slope_(prior.posterior(1, 1)),
      least_unexplained_(least_unexplained),
      unshrunk_(1 / (1 + prior.g)),
      noise_scale_(1 / prior.noise_divisor()),
      offset_(std::ldexp(1.0, -std::ilogb(prior.rows))),  // no fit differs from none below 1 / n
      shift_(52 - bits_per_octave(prior.rows)),
      first_cell_(std::bit_cast<std::int64_t>(offset_) >> shift_),
      cells_(cell(coordinate(0.0)) + 1),
      table_(cells_ * (max_size + kLaneSizes[3] + 1)) {}

Quad FitTable::compute(double coordinate, int size) const {
  const Posterior posterior = prior_.posterior(unexplained(coordinate), size);
  return Quad{posterior.log_bayes_factor, posterior.shrinkage, posterior.shrinkage_squared,
              posterior.spread};
}

const FitTable::Cell* FitTable::build(Index index, int size) const {
  const double low = edge(index), high = edge(index + 1), reach = (high - low) / 2;
  Cell result{};
  result.centre = low + reach;
  result.is_kinked = prior_.kind == SlopePrior::Kind::kEmpiricalBayes &&
                     compute(low, size)[kShrinkage] == 0 && compute(high, size)[kShrinkage] > 0;
  if (result.is_kinked) {
    result.ceiling[0] = compute(high, size)[kLogBayesFactor];
  } else {
    interpolate(reach, size, result);
    for (int power = 0; power < kNodes; ++power) {
      const double coefficient = result.coefficients[power][kLogBayesFactor];
      result.log_coefficients[power] = coefficient;
      if (power < 4) {
        result.ceiling[power] = coefficient;
      } else {
        result.ceiling[0] += std::abs(coefficient) * std::pow(reach, power);
      }
    }
  }
  return table_.fill(size * cells_ + index, result);
}

/// Divided differences at Chebyshev's nodes, multiplied out into powers.
void FitTable::interpolate(double reach, int size, Cell& out) const {
  Quad* values = out.coefficients;
  double nodes[kNodes];
  for (int i = 0; i < kNodes; ++i) {
    const double point = out.centre + reach * std::cos(std::numbers::pi * (i + 0.5) / kNodes);
    nodes[i] = point - out.centre;
    values[i] = compute(point, size);
  }
  for (int order = 1; order < kNodes; ++order) {
    for (int i = kNodes - 1; i >= order; --i) {
      values[i] = (values[i] - values[i - 1]) / (nodes[i] - nodes[i - order]);
    }
  }
  for (int node = kNodes - 2; node >= 0; --node) {
    for (int i = node; i < kNodes - 1; ++i) values[i] -= nodes[node] * values[i + 1];
  }
}

}  // namespace occamx::subsets
