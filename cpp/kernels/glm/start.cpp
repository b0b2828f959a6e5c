#include "kernels/glm/start.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense.hpp"
#include "kernels/glm/climb.hpp"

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

/// With fewer parameters a Hessian costs less than the two or three gradients that it saves.
constexpr Index kCheapHessian = 32;
/// With fewer, and no pilot, Newton's method is faster on its own.
constexpr Index kWide = 48;
constexpr int kMostHessians = 3;

using Vector = std::vector<double>;

Vector times(const Vector& matrix, const Vector& vector) {
  Vector product(vector.size());
  for (std::size_t i = 0; i < vector.size(); ++i) {
    product[i] = dot(vector.data(), &matrix[i * vector.size()], std::ssize(vector));
  }
  return product;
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

/// Fits `wanted` of the rows, and climbs from there with that fit's covariance.
Vector start_from_pilot(const Problem& problem, std::span<const Index> columns, Index wanted,
                        const Settings& settings, Workers& workers) {
  const Data& all = problem.data();
  const Index runs = wanted / kRun, rows = runs * kRun;
  const Vector x = thin(all.x, runs), offset = thin(all.offset, runs);
  const Vector y = thin(all.y, runs), weights = thin(all.weights, runs);
  Data some = all;
  some.x = Matrix<const double>::row_major(x.data(), rows, all.x.cols);
  some.offset = Matrix<const double>::row_major(offset.data(), rows, all.offset.cols);
  some.y = y;
  some.weights = weights;

  const Problem pilot(some, problem.units());
  Solver solver(pilot);
  const Fit& fit = solver.fit(columns, {.tolerance = kPilotTolerance}, workers);
  if (fit.status != Status::converged) return {};

  Vector position = fit.parameters, covariance(position.size() * position.size());
  solver.covariance(covariance, workers);
  for (double& entry : covariance) entry *= pilot.total_weight() / problem.total_weight();
  const double tolerance = settings.tolerance;
  const double enough = std::ssize(position) < kCheapHessian ? std::sqrt(tolerance) : tolerance / 4;
  Likelihood likelihood(problem);
  const auto precondition = [&](Vector& gradient) { gradient = times(covariance, gradient); };
  climb(likelihood, columns, settings.prior, precondition, enough * problem.total_weight(),
        position, workers);
  return position;
}

/// Multiplies by the covariance that the null fit would have if the columns were uncorrelated.
void assume_uncorrelated(const Problem& problem, std::span<const Index> columns, Vector& gradient) {
  const Data& data = problem.data();
  const Index width = problem.width(std::ssize(columns)), predictors = problem.predictors();
  for (Index k = 0; data.intercept && k < predictors; ++k) {
    double* entry = &gradient[k * width];
    double &intercept = *entry, total = intercept;
    for (Index j : columns) {
      const double mean = problem.units()[j].mean;
      *++entry -= mean * total;
      intercept -= mean * *entry;
    }
  }
  if (data.family == Family::binomial || data.family == Family::multinomial) {
    const Vector& classes = problem.class_weights();
    for (Index j = 0; j < width; ++j) {
      double shared = 0;
      for (Index k = 0; k < predictors; ++k) shared += gradient[k * width + j] / classes[0];
      for (Index k = 0; k < predictors; ++k) {
        gradient[k * width + j] = gradient[k * width + j] / classes[k + 1] + shared;
      }
    }
  } else {
    const bool poisson = data.family == Family::poisson;
    const double information = poisson ? problem.counts().total() : problem.total_weight();
    for (double& entry : gradient) entry /= information;
  }
}

/// Climbs from the null fit, and pays for a Hessian only where the going is slow.
Vector start_from_null(const Problem& problem, std::span<const Index> columns,
                       const Settings& settings, Workers& workers) {
  Vector position(problem.parameters(std::ssize(columns)));
  problem.null_fit(std::ssize(columns), position);
  Likelihood likelihood(problem);
  const auto arrives = [&](const Preconditioner& precondition) {
    const double enough = settings.tolerance / 4 * problem.total_weight();
    return climb(likelihood, columns, settings.prior, precondition, enough, position, workers);
  };
  if (arrives([&](Vector& gradient) { assume_uncorrelated(problem, columns, gradient); })) {
    return position;
  }
  Derivatives here;
  Factor factor;
  for (int hessian = 0; hessian < kMostHessians; ++hessian) {
    likelihood.evaluate(columns, position, Information::observed, here, workers);
    factor.compute(here.information, settings.prior.precision, std::ssize(position), workers);
    if (factor.conditioning(std::ssize(position)) <= kSingular) break;
    if (arrives([&](Vector& gradient) { factor.solve(gradient, INFINITY); })) return position;
  }
  return {};
}

}  // namespace

std::vector<double> find_start(const Problem& problem, std::span<const Index> columns,
                               const Settings& settings, Workers& workers) {
  if (problem.data().family == Family::gaussian) return {};
  const Index rows = problem.data().x.rows, parameters = problem.parameters(std::ssize(columns));
  const Index wanted = std::max({kFewestRows, kRowsPerParameter * parameters, rows / kThinning});
  if (rows >= kLeastThinning * wanted) {
    return start_from_pilot(problem, columns, wanted, settings, workers);
  }
  return parameters >= kWide ? start_from_null(problem, columns, settings, workers) : Vector{};
}

}  // namespace occamx::glm
