// The three ways to average over a space of models. Budgets are in the work units of family.hpp.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/subsets/family.hpp"

namespace occamx::subsets {

struct Outcome {
  Average average;
  /// The log of the summed weight of all models.
  double log_total = 0;
  /// The number of models visited or drawn.
  double models = 0;
  /// A proven bound on the share of the posterior that was skipped.
  double skipped = 0;
  /// From sampling only: for each term, an estimate sharper than the draws give, and its error.
  std::vector<double> inclusion = {}, errors = {};
  bool converged = true;
};

/// Fits every model, one at a time. Gives nothing if that would take more than the budget.
std::optional<Outcome> enumerate(const Family& family, const Space& space, Index leaders,
                                 double budget, Workers& workers);

struct SearchSettings {
  double tolerance;
  double budget;
  /// Whether to give up as soon as the tolerance looks out of reach, or to get as near as possible.
  bool all_or_nothing;
  Index leaders;
};

/// Sums linear models over a tree, skipping branches that are provably light. `reduced` is any
/// matrix whose Gram matrix is `gram`. Gives nothing if no useful bound is within the budget.
std::optional<Outcome> search(Matrix<const double> reduced, Matrix<const double> gram,
                              const SlopePrior& prior, double least_unexplained, const Space& space,
                              const SearchSettings& settings, Workers& workers);

struct SampleSettings {
  double target_error;
  double budget;
  std::uint64_t seed;
  Index leaders;
};

/// Runs Markov chains until each inclusion probability has the target error. `gram` suggests which
/// terms should try to move together.
Outcome sample(const Family& family, Matrix<const double> gram, const Space& space,
               const SampleSettings& settings, Workers& workers);

}  // namespace occamx::subsets
