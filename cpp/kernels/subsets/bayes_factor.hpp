// The evidence for a linear model against the constant one, from its fit and size alone.
#pragma once

#include <string_view>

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

  /// For `size` slopes that leave the share `unexplained` = RSS / TSS. The bounds on skipped
  /// models rest on this: the Bayes factor falls as either grows, and the factor by which one more
  /// slope cuts it rises towards 1 as either grows.
  Posterior posterior(double unexplained, double size) const;

  /// For a generalised linear model whose slopes lower the deviance by `gain`. This is Laplace's
  /// approximation, which is the limit of posterior() for many rows, with sigma^2 = 1.
  Posterior posterior_from_deviance(double gain, double size) const;

  /// Whether g follows the data. If not, every slope costs the same factor.
  bool is_adaptive() const {
    return kind == Kind::kHyperG || kind == Kind::kZellnerSiow || kind == Kind::kEmpiricalBayes;
  }

  /// With three rows or fewer the posterior of sigma^2 has no mean; its scale stands in.
  double noise_divisor() const { return rows > 4 ? rows - 3 : 1; }
};

}  // namespace occamx::subsets
