// The evidence for a linear model against the constant one, from its fit and size alone.
#pragma once

#include <span>
#include <string_view>

#include "kernels/matrix.hpp"

namespace occamx::subsets {

/// What one model's posterior owes to the prior. The slopes are least squares times the shrinkage
/// s = g / (1 + g), and variances are in units of the total sum of squares.
struct Posterior {
  double log_bayes_factor;
  double shrinkage;          ///< E[s]
  double shrinkage_squared;  ///< E[s^2]
  double spread;             ///< E[s sigma^2], which multiplies inv(X'X) in the slopes' covariance
  double noise;              ///< E[sigma^2]
};

/// Zellner's g-prior on the slopes under a rule for g, or an information criterion in its place.
struct SlopePrior {
  enum class Kind { kFixed, kHyperG, kZellnerSiow, kEmpiricalBayes, kBic, kAic };

  Kind kind;
  double rows;
  double g;  ///< read by kFixed only

  /// "fixed", "hyper-g", "zellner-siow", "empirical-bayes", "bic" or "aic".
  static SlopePrior named(std::string_view name, double rows, double g);

  /// For `size` slopes that leave the share `unexplained` = RSS / TSS. The Bayes factor falls as
  /// either grows, and is convex in `unexplained`: the bounds on skipped models rest on both.
  Posterior posterior(double unexplained, double size) const;
};

void posteriors(const SlopePrior& prior, std::span<const double> unexplained,
                std::span<const Index> sizes, std::span<Posterior> out);

}  // namespace occamx::subsets
