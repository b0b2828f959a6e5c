#include <algorithm>

#include "kernels/glm/solver.hpp"

namespace occamx::glm {
namespace {

constexpr Index kFewestRows = 2048;
constexpr Index kRowsPerParameter = 50;
constexpr Index kThinning = 32;
constexpr Index kLeastThinning = 6;
/// Neighbouring rows share cache lines in column-major data.
constexpr Index kRun = 8;
/// The pilot's own sampling error is far larger than this.
constexpr double kTolerance = 1e-4;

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
                                Workers& workers) {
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
  const Fit& fit = solver.fit(columns, {.tolerance = kTolerance}, workers);
  return fit.status == Status::converged ? fit.parameters : std::vector<double>{};
}

}  // namespace occamx::glm
