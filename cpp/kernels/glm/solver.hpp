// Newton's method for every generalised linear model.
//
//   const Problem problem({Family::binomial, x, y, weights}, workers);  // once
//   Solver solver(problem);                                            // one a thread
//   const Fit& fit = solver.fit(columns, {.start = guess}, workers);   // allocates nothing new
//
// Inside another parallel loop a fit runs serially. problem.hpp gives the parameters' order and
// units.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/glm/factor.hpp"
#include "kernels/glm/likelihood.hpp"
#include "kernels/glm/problem.hpp"

namespace occamx::glm {

/// A Gaussian, or none when empty. The precision is row-major, and only its lower triangle is read.
struct Prior {
  std::span<const double> precision = {};
  /// Zeros when empty.
  std::span<const double> mean = {};

  /// Half the quadratic form. Leaves its gradient in `pull`.
  double penalty(std::span<const double> parameters, std::vector<double>& pull) const;
};

struct Settings {
  /// A guess; if it leads nowhere, or is empty, the fit starts from the model without slopes.
  /// Starting from the previous fit's parameters, on its columns, saves a pass over the rows.
  std::span<const double> start = {};
  Prior prior = {};
  /// The fit stops when Newton's step would gain less than this, per unit of weight, and then
  /// takes that step unchecked. The log-likelihood is left with a relative error near the power
  /// 1.5 of the tolerance, and the information with one near its square root.
  double tolerance = 1e-15;
  /// Whether this fit is the whole job, and so should move its progress bar.
  bool reports_progress = false;
};

enum class Status {
  converged,
  /// No maximum exists. The log-likelihood is its supremum; some parameters are merely large.
  separated,
  /// The columns are collinear. Nothing else in the fit has a meaning.
  singular,
  /// A negative binomial's theta grows without bound.
  poisson_limit,
  stalled,
};

struct Fit {
  Status status = Status::stalled;
  std::vector<double> parameters;
  /// With every constant, but for the Gaussian's.
  double log_likelihood = 0;
  /// The log-likelihood less half the prior's quadratic form; the prior's normaliser is left out.
  double log_posterior = 0;
  /// Of the information plus the prior's precision.
  double log_determinant = 0;
  /// The least share of a parameter's information, at the start, that earlier ones do not explain.
  double conditioning = 1;
  int iterations = 0;
};

class Solver {
 public:
  explicit Solver(const Problem& problem) : problem_(problem), likelihood_(problem) {}

  /// The maximum, or posterior mode, on some of the problem's columns. Valid until the next fit.
  const Fit& fit(std::span<const Index> columns, const Settings& settings, Workers& workers);

  /// Writes the last fit's row-major covariance.
  void covariance(std::span<double> out, Workers& workers) const { factor_.invert(out, workers); }

  /// Bases the last fit's covariance on the expected information. Give the prior of that fit.
  void use_expected_information(const Prior& prior, Workers& workers);

  /// The log-likelihood's own information at the last fit.
  const std::vector<double>& information() const { return current_.information; }

 private:
  /// What `step_` promises, and how well the information determines it.
  struct Step {
    double gain, conditioning;
  };

  bool has_theta() const { return problem_.data().family == Family::negative_binomial; }
  Status iterate(const Settings& settings, Workers& workers);
  Step newton_step(const Prior& prior, Workers& workers);
  std::optional<Status> judge(Step step, double last_gain, const Settings& settings) const;
  bool line_search(const Prior& prior, Workers& workers);
  void finish(const Prior& prior, double gain);
  double largest_shift() const;

  const Problem& problem_;
  Likelihood likelihood_;
  Factor factor_;
  Fit fit_;
  std::vector<Index> columns_;
  std::vector<double> position_, trial_position_, step_, pull_;
  Derivatives current_, trial_;  // at position_ and trial_position_
  bool resumable_ = false;
};

}  // namespace occamx::glm
