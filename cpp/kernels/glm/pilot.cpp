#include "kernels/glm/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace occamx::glm {
namespace {

constexpr Index kFewestRows = 2048;
constexpr Index kRowsPerParameter = 50;
constexpr Index kThinning = 32;
constexpr Index kLeastThinning = 6;
/// Neighbouring rows share cache lines in column-major data.
constexpr Index kRun = 8;
/// The pilot's own sampling error is far larger than this.
constexpr double kPilotTolerance = 1e-5;

constexpr int kMostGradients = 16;
constexpr double kSlowestFall = 0.5;
/// With fewer parameters a Hessian costs less than the two or three gradients that it saves.
constexpr Index kCheapHessian = 32;

using Vector = std::vector<double>;

double dot(const Vector& left, const Vector& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

Vector times(const Vector& matrix, const Vector& vector) {
  Vector product(vector.size());
  for (std::size_t i = 0; i < vector.size(); ++i) {
    product[i] = std::inner_product(vector.begin(), vector.end(), &matrix[i * vector.size()], 0.0);
  }
  return product;
}

/// The BFGS update, which makes `covariance` turn the gradient's `fall` into `step`.
void learn_curvature(Vector& covariance, const Vector& step, const Vector& fall) {
  const double curvature = dot(step, fall);
  if (!(curvature > 0)) return;
  const Vector guess = times(covariance, fall);
  const double stretch = 1 + dot(fall, guess) / curvature;
  for (std::size_t i = 0; i < step.size(); ++i) {
    const double along = (stretch * step[i] - guess[i]) / curvature, across = step[i] / curvature;
    for (std::size_t j = 0; j < step.size(); ++j) {
      covariance[i * step.size() + j] += along * step[j] - across * guess[j];
    }
  }
}

/// Climbs until the next step should gain less than `enough`, or until the going gets poor.
Vector climb(const Problem& problem, std::span<const Index> columns, Vector position,
             Vector covariance, double enough, Workers& workers) {
  Likelihood likelihood(problem);
  Derivatives here, there;
  likelihood.evaluate(columns, position, Information::none, here, workers);
  double last_gain = problem.total_weight() / 8;
  for (int pass = 1; pass < kMostGradients; ++pass) {
    const Vector step = times(covariance, here.gradient);
    const double gain = dot(step, here.gradient) / 2;
    if (!(gain < kSlowestFall * last_gain)) break;
    Vector next = position;
    for (std::size_t i = 0; i < step.size(); ++i) next[i] += step[i];
    if (gain * gain / last_gain < enough) return next;

    likelihood.evaluate(columns, next, Information::none, there, workers);
    Vector fall = here.gradient;
    for (std::size_t i = 0; i < step.size(); ++i) fall[i] -= there.gradient[i];
    // Judged by slopes, since gains this small are lost in the rounding of the values.
    if (!(dot(step, there.gradient) > -2 * gain)) break;
    learn_curvature(covariance, step, fall);
    position = std::move(next);
    std::swap(here, there);
    last_gain = gain;
  }
  return position;
}

/// Evenly spaced runs of rows, row-major.
std::vector<double> thin(Matrix<const double> matrix, Index runs) {
  std::vector<double> kept(runs * kRun * matrix.cols);
  double* next = kept.data();
  for (Index run = 0; run < runs; ++run) {
    const Index first = run * matrix.rows / runs;
    for (Index i = first; i < first + kRun; ++i) {
      for (Index j = 0; j < matrix.cols; ++j) *next++ = matrix(i, j);
    }
  }
  return kept;
}

std::vector<double> thin(std::span<const double> values, Index runs) {
  const Index length = std::ssize(values);
  return thin(Matrix<const double>::row_major(values.data(), length, length > 0), runs);
}

}  // namespace

std::vector<double> pilot_start(const Problem& problem, std::span<const Index> columns,
                                double tolerance, Workers& workers) {
  const Data& all = problem.data();
  const Index parameters = problem.parameters(std::ssize(columns));
  const Index wanted =
      std::max({kFewestRows, kRowsPerParameter * parameters, all.x.rows / kThinning});
  if (all.family == Family::gaussian || all.x.rows < kLeastThinning * wanted) return {};

  const Index runs = wanted / kRun, rows = runs * kRun;
  const std::vector<double> x = thin(all.x, runs), offset = thin(all.offset, runs);
  const std::vector<double> y = thin(all.y, runs), weights = thin(all.weights, runs);
  Data some = all;
  some.x = Matrix<const double>::row_major(x.data(), rows, all.x.cols);
  some.offset = Matrix<const double>::row_major(offset.data(), rows, all.offset.cols);
  some.y = y;
  some.weights = weights;

  const Problem pilot(some, problem.units());
  Solver solver(pilot);
  const Fit& fit = solver.fit(columns, {.tolerance = kPilotTolerance}, workers);
  if (fit.status != Status::converged) return {};

  Vector covariance(parameters * parameters);
  solver.covariance(covariance, workers);
  for (double& entry : covariance) entry *= pilot.total_weight() / problem.total_weight();
  const double enough = parameters < kCheapHessian ? std::sqrt(tolerance) : tolerance / 4;
  return climb(problem, columns, fit.parameters, std::move(covariance),
               enough * problem.total_weight(), workers);
}

}  // namespace occamx::glm
