#include "kernels/mixture/collapse.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/mixture/symmetric.hpp"

namespace occamx::mixture {
namespace {

/// In squared grid steps. Below it, a density on the grid overstates a probability by over 4%.
constexpr double kGridVariance = 1.0 / 5;
/// Of the column's variance: a coarse column, such as a binary one, must not rule out every fit.
constexpr double kLargestFloor = 1.0 / 2;
constexpr double kRidge = 1e-6;
/// Of the pooled variance, in any direction: a few rows come this close together by chance.
constexpr double kThin = 1.0 / 50;

constexpr Index kRoughRows = 64;

/// Among `rows` evenly spaced rows, the smallest gap between two values that is more than
/// floating-point noise.
double grid_step(const Points& points, Index column, Index rows) {
  Values values(rows);
  for (Index i = 0; i < rows; ++i) values[i] = points.x(i * points.x.rows / rows, column);
  std::ranges::sort(values);
  const double typical = std::abs(values[values.size() / 2]);
  double step = kInfinity;
  for (std::size_t i = 1; i < values.size(); ++i) {
    const double gap = values[i] - values[i - 1];
    const double noise = 4 * kEpsilon * (typical + std::abs(values[i]));
    if (gap > noise) step = std::min(step, gap);
  }
  return step;
}

/// Whether component k is wider than `scale` times `bound` in every direction.
bool exceeds(const Mixture& mixture, Index k, double scale, const Values& bound) {
  Values difference(mixture.cells());
  for (Index i = 0; i < mixture.cells(); ++i) {
    difference[i] = mixture.covariance(k)[i] - scale * bound[i];
  }
  return factorize(difference, mixture.dims).has_value();
}

}  // namespace

CollapseTest::CollapseTest(const Points& points, const Mixture& metric)
    : points_(points), metric_(metric), rough_(measure(std::min(kRoughRows, points.x.rows))) {}

CollapseTest::Floors CollapseTest::measure(Index rows) const {
  Floors floors;
  for (Index j = 0; j < metric_.dims; ++j) {
    const double step = grid_step(points_, j, rows), variance = metric_.covariances[j];
    const bool constant = std::isinf(step) && rows == points_.x.rows;
    const double floor = std::min(kGridVariance * step * step, kLargestFloor * variance);
    floors.floor.push_back(constant ? 0 : floor);
    floors.ridge.push_back(std::max(floors.floor.back(), kRidge * variance));
  }
  return floors;
}

const CollapseTest::Floors& CollapseTest::exact() const {
  const std::lock_guard lock(mutex_);
  if (exact_.floor.empty()) exact_ = measure(points_.x.rows);
  return exact_;
}

bool CollapseTest::collapsed(const Mixture& mixture, double rows, Workers& workers) const {
  if (mixture.components() == 1) return false;
  const auto clears = [&](Index k, const Floors& floors) {
    Values floor(mixture.cells());
    for (Index j = 0; j < mixture.dims; ++j) floor[mixture.variance_cell(j)] = floors.floor[j];
    return exceeds(mixture, k, 1, floor);
  };
  const Values pooled = mixture.pooled_covariance();
  // This many rows always lie on a plane that the component can turn to.
  const Index coplanar = mixture.structure.diagonal() ? 1 : mixture.dims;
  for (Index k = 0; k < mixture.components(); ++k) {
    checkpoint_if_large(&workers, mixture.cells());
    if (!clears(k, rough_) && !clears(k, exact())) return true;
    const bool few = rows * mixture.weights[k] < 2 * coplanar + 4.5;
    if (few && !exceeds(mixture, k, kThin, pooled)) return true;
  }
  return false;
}

}  // namespace occamx::mixture
