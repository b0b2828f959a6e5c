// How a family of regressions scores models: one by one, or as a chain steps between neighbours.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/subsets/average.hpp"
#include "kernels/subsets/bayes_factor.hpp"
#include "kernels/workers.hpp"

namespace occamx::subsets {

// Work is counted in nominal nanoseconds, from sizes alone, so that a budget ends at the same point
// on every machine.

/// Fits any model from scratch, on one thread.
class Fitter {
 public:
  virtual ~Fitter() = default;
  /// The log Bayes factor against the constant model, or kImpossible for collinear columns.
  virtual double score(std::span<const int> columns) = 0;
  /// The posterior of the model last scored.
  virtual void estimate(Estimate& out) = 0;

  double work = 0;
};

/// Holds a current model, which starts with no term, on one thread.
class alignas(128) Cursor {
 public:
  virtual ~Cursor() = default;
  /// The log Bayes factor if each of these terms changed sides.
  virtual double peek(std::span<const int> flips) = 0;
  virtual void move(std::span<const int> flips) = 0;

  double work = 0;
};

class Family {
 public:
  virtual ~Family() = default;
  virtual std::unique_ptr<Fitter> fitter(Workers& workers) const = 0;
  virtual std::unique_ptr<Cursor> cursor(const Space& space, Workers& workers) const = 0;
  /// The work of scoring and estimating a model of this many columns.
  virtual double fit_work(double size) const = 0;
};

/// `gram` is row-major, for centred columns of length 1 with the target last. Fits better than
/// `least_unexplained` count as exact.
std::unique_ptr<Family> linear_family(Matrix<const double> gram, const SlopePrior& prior,
                                      int max_columns, double least_unexplained);

/// Binomial, or else Poisson. Estimates are in the units of `x`, which must be standardised.
std::unique_ptr<Family> generalised_family(bool binomial, Matrix<const double> x,
                                           std::span<const double> y,
                                           std::span<const double> weights, const SlopePrior& prior,
                                           Workers& workers);

}  // namespace occamx::subsets
