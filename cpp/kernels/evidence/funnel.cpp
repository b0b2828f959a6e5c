#include "kernels/evidence/funnel.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/elementwise.hpp"
#include "kernels/evidence/components.hpp"
#include "kernels/mixture/symmetric.hpp"

namespace occamx::evidence {
namespace {

using mixture::Density;
using mixture::Points;

constexpr int kRounds = 4;
constexpr double kLeastGain = 0.03;       // in mean log density
constexpr double kDriverWidening = 1.25;  // so that draws run ahead of the part seen so far

void move_to_front(std::span<double> columns, Index rows, Index column) {
  if (column > 0)
    std::ranges::swap_ranges(columns.first(rows), columns.subspan(column * rows, rows));
}

/// The coordinate that best foretells a point's distance from the centre, if any does.
std::optional<Index> find_driver(const Points& points, Workers& workers) {
  const Index rows = points.x.rows;
  Values logs(rows);
  const Mixture gaussian = gaussian_of(points, workers);
  squared_distances(Density::of(gaussian).value(), points.x,
                    Matrix<double>::col_major(logs.data(), rows, 1), workers);
  for (double& distance : logs) distance += 1e-6;
  log_in_place(logs);
  const Spread radius = spread_of(logs, points.weights);
  for (Index i = 0; i < rows; ++i)
    logs[i] = points.weights[i] * (logs[i] - radius.mean) / radius.sd;
  const double total = std::reduce(logs.begin(), logs.end());  // zero but for rounding
  std::optional<Index> driver;
  double strongest = std::max(0.1, 3 / std::sqrt(effective_size(points.weights)));
  for (Index j = 0; j < points.x.cols; ++j) {
    const double sd = std::sqrt(gaussian.covariances[gaussian.variance_cell(j)]);
    const double correlation =
        std::abs(dot(column_of(points.x, j), logs) - total * gaussian.means[j]) / sd;
    if (correlation > strongest) driver = j, strongest = correlation;
  }
  return driver;
}

}  // namespace

std::optional<Funnel> Funnel::fit(const Points& points, Workers& workers) {
  const Index rows = points.x.rows, dims = points.x.cols;
  const double size = effective_size(points.weights);
  const std::optional<Index> driver = find_driver(points, workers);
  if (!driver) return std::nullopt;

  Values columns = columns_of(points.x);
  move_to_front(columns, rows, *driver);
  const Points ordered{Matrix<const double>::col_major(columns.data(), rows, dims), points.weights};
  const Density plain = Density::of(gaussian_of(ordered, workers)).value();

  Funnel funnel;
  funnel.driver_ = *driver;
  funnel.choose(plain, plain, -1);  // scales every coordinate, by 1
  for (int round = 0; round < kRounds; ++round) {
    const double gain = funnel.fit_scale(ordered, plain, workers);
    if (!(gain > kLeastGain + Profile::kKnots / size)) return std::nullopt;
  }
  return funnel;
}

Funnel Funnel::linear(const Points& points, Workers& workers) {
  const Density plain = Density::of(gaussian_of(points, workers)).value();
  Funnel funnel;
  funnel.choose(plain, plain, 0);
  return funnel;
}

/// One round: the scale law from the residuals, then the regressions weighted by that law.
double Funnel::fit_scale(const Points& points, const Density& plain, Workers& workers) {
  const Index rows = points.x.rows, dims = points.x.cols;
  const std::span<const double> drivers = column_of(points.x, 0);
  Values residuals = columns_of(points.x), logs(rows, 1e-6);
  const Values log_scales = whiten(residuals, workers);
  for (Index j = 1; j < dims; ++j) {
    const double* column = &residuals[j * rows];
    if (!scaled_[j]) continue;
    for (Index row = 0; row < rows; ++row) logs[row] += column[row] * column[row];
  }
  log_in_place(logs);
  for (Index row = 0; row < rows; ++row) logs[row] = logs[row] / 2 + log_scales[row];
  log_scale_ = Profile::fit(drivers, logs, points.weights);

  Values precisions(rows);
  for (Index row = 0; row < rows; ++row) {
    logs[row] = log_scale(drivers[row]);
    precisions[row] = -2 * logs[row];
  }
  exp_in_place(precisions);
  const double shift = std::log(dot(precisions, points.weights)) / 2;
  for (double& height : log_scale_.heights) height += shift;
  const Values weights = product(precisions, points.weights);
  const Density neck = Density::of(gaussian_of({points.x, weights}, workers)).value();
  return choose(plain, neck, dot(logs, points.weights) + shift);
}

double Funnel::choose(const Density& plain, const Density& neck, double mean_log_scale) {
  const Index dims = plain.dims;
  origin_ = neck.origin;
  whitener_ = neck.whiteners;
  offsets_.assign(dims, 0.0);
  scaled_.assign(dims, false);
  log_determinant_ = 0;
  double total = 0;
  for (Index i = 0; i < dims; ++i) {
    double* row = &whitener_[i * dims];
    const double gain = std::log(row[i] / plain.whiteners[i * dims + i]) - mean_log_scale;
    scaled_[i] = i > 0 && gain > 0;
    total += scaled_[i] ? gain : 0;
    for (Index j = 0; j <= i && !scaled_[i]; ++j) {
      row[j] = plain.whiteners[i * dims + j] / (i == 0 ? kDriverWidening : 1);
      offsets_[i] += row[j] * (plain.origin[j] - origin_[j]);
    }
    log_determinant_ += std::log(row[i]);
  }
  scaled_count_ = std::ranges::count(scaled_, true);
  return total;
}

void Funnel::straighten(std::span<double> columns, std::span<double> log_jacobians,
                        Workers& workers) const {
  move_to_front(columns, std::ssize(log_jacobians), driver_);
  const Values log_scales = whiten(columns, workers);
  for (std::size_t row = 0; row < log_scales.size(); ++row) {
    log_jacobians[row] += log_determinant_ - scaled_count_ * log_scales[row];
  }
}

Values Funnel::whiten(std::span<double> columns, Workers& workers) const {
  const Index dims = std::ssize(origin_), rows = std::ssize(columns) / dims;
  Values log_scales(rows), factors(rows);
  for (Index row = 0; row < rows; ++row)
    factors[row] = -(log_scales[row] = log_scale(columns[row]));
  exp_in_place(factors);
  for (Index j = 0; j < dims; ++j) {
    const double origin = origin_[j];
    for (double& value : columns.subspan(j * rows, rows)) value -= origin;
  }
  for (Index i = dims - 1; i >= 0; --i) {
    workers.checkpoint();
    double* column = &columns[i * rows];
    const double own = whitener_[i * dims + i], offset = offsets_[i];
    for (Index row = 0; row < rows; ++row) column[row] = own * column[row] - offset;
    for (Index j = 0; j < i; ++j) {
      add_scaled(column, whitener_[i * dims + j], &columns[j * rows], rows);
    }
    if (!scaled_[i]) continue;
    for (Index row = 0; row < rows; ++row) column[row] *= factors[row];
  }
  return log_scales;
}

void Funnel::bend(std::span<double> point) const {
  const Index dims = std::ssize(point);
  double scale = 1;
  for (Index i = 0; i < dims; ++i) {
    const auto row = std::span(whitener_).subspan(i * dims);
    const double white = point[i] * (scaled_[i] ? scale : 1) + offsets_[i];
    point[i] = (white - dot(point.first(i), row)) / row[i];
    if (i == 0) scale = std::exp(log_scale(point[0] + origin_[0]));
  }
  for (Index j = 0; j < dims; ++j) point[j] += origin_[j];
  std::swap(point[0], point[driver_]);
}

}  // namespace occamx::evidence
