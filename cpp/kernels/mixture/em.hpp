// The one EM kernel for Gaussian mixtures.
#pragma once

#include "kernels/mixture/density.hpp"
#include "kernels/mixture/model.hpp"
#include "kernels/workers.hpp"

namespace occamx::mixture {

inline constexpr double kNoTarget = -kInfinity;

struct Options {
  Structure structure = {};
  Index max_iter = 100;
  /// Stop once a step changes the log-likelihood by less than this, per unit of weight.
  double tol = 1e-5;
  /// Added to each component's variances: one value a column, or none.
  std::span<const double> ridge = {};
  /// Extrapolates once EM slows down. Every pass over the rows counts as a step.
  bool accelerate = false;
  /// Give up once `patience` more steps like the last could not reach this log-likelihood.
  double target = kNoTarget;
  double patience = 0;
};

enum class Status { kConverged, kUnfinished, kSingular, kGivenUp };

struct Fit {
  /// Unless the fit is singular, Density::of succeeds on it. A weight can be zero.
  Mixture mixture = {};
  double log_likelihood = -kInfinity;
  Index iterations = 0;
  Status status = Status::kSingular;
  double ambiguity = 0;  ///< As in Expectation.
  /// In log-likelihood, by the last plain step.
  double gain = kInfinity;
};

/// Adds the ridge of `options`.
void regularize(Mixture& moments, const Options& options);

/// EM from `start`, which may have any structure. Takes at least one step.
Fit run_em(const Points& points, const Mixture& start, const Options& options, Workers& workers);

}  // namespace occamx::mixture
