#include "kernels/evidence/proposal.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/elementwise.hpp"
#include "kernels/mixture/symmetric.hpp"

namespace occamx::evidence {
namespace {

constexpr double kPriorShare = 0.02;
constexpr double kWideShare = 0.05;
constexpr Index kBlockRows = 448;

/// Tails heavier than this waste most draws in many dimensions. It also makes the t's exponent the
/// whole number dims + 2, which spares a log and an exp for each row and component.
double degrees_of_freedom(Index dims) { return dims + 4.0; }

/// The log of a t's height at its centre over a normal's of the same scale.
double log_t_over_normal(Index dims) {
  const double half = degrees_of_freedom(dims) / 2;
  return std::lgamma(half + dims / 2.0) - std::lgamma(half) - dims / 2.0 * std::log(half);
}

/// The share of the draws that goes to neither the prior, the wide component nor the extras.
double spare_share(const Mixture& extras) {
  return 1 - std::reduce(extras.weights.begin(), extras.weights.end(), kPriorShare + kWideShare);
}

Mixture cover(Mixture fit, double fit_share, const Mixture& extras) {
  std::vector<Index> all(fit.components());
  std::iota(all.begin(), all.end(), 0);
  Mixture wide = pool_components(fit, all);
  for (double& cell : wide.covariances) cell *= 1 + 3 / std::sqrt(fit.dims);
  wide.weights = {kWideShare};
  double total = 0, roots = 0;
  for (const double weight : fit.weights) total += weight, roots += std::sqrt(weight);
  for (double& weight : fit.weights) {
    const double share = std::lerp(weight / total, std::sqrt(weight) / roots, 0.6);
    weight = fit_share * share;
  }
  // A component fitted to one patch of a mode finds the rest through its halo.
  const double halo_share = 0.25 / std::sqrt(fit.dims);
  Mixture halos = fit;
  for (double& cell : halos.covariances) cell *= 1 + 24.0 / fit.dims;
  for (double& weight : halos.weights) weight *= halo_share;
  for (double& weight : fit.weights) weight *= 1 - halo_share;
  append(fit, halos);
  append(fit, wide);
  append(fit, extras);
  return fit;
}

/// totals += bases ^ exponent, by repeated squaring. The bases are spent.
void add_powers(double* totals, double* bases, Index exponent, Index count) {
  double powers[kBlockRows];
  std::fill_n(powers, count, 1.0);
  for (; exponent > 1; exponent /= 2) {
    if (exponent % 2) {
      for (Index i = 0; i < count; ++i) powers[i] *= bases[i];
    }
    for (Index i = 0; i < count; ++i) bases[i] *= bases[i];
  }
  for (Index i = 0; i < count; ++i) totals[i] += powers[i] * bases[i];
}

}  // namespace

Proposal::Proposal(const Mixture& fit, std::optional<Flow> flow, double flow_share,
                   const Mixture& extras)
    : flow_(std::move(flow)),
      flow_share_(flow_share * spare_share(extras)),
      factors_(cover(fit, spare_share(extras) - flow_share_, extras)),
      density_(mixture::Density::of(factors_).value()) {
  const Index dims = fit.dims;
  const double t_over_normal = log_t_over_normal(dims);
  for (Index k = 0; k < factors_.components(); ++k) {
    mixture::factorize(factors_.covariance(k), dims);
    root_peaks_.push_back(std::exp((density_->log_peaks[k] + t_over_normal) / (dims + 2)));
  }
}

void Proposal::draw(Matrix<double> z, Random& random, Workers& workers) const {
  const Index dims = z.cols;
  const double half = degrees_of_freedom(dims) / 2;
  for (Index row = 0; row < z.rows; ++row) {
    if (row % kBlockRows == 0) workers.checkpoint();
    const std::span<double> point(&z(row, 0), dims);
    for (double& value : point) value = random.normal();
    double rest = random.uniform() - kPriorShare;
    if (!density_ || rest < 0) continue;
    const double stretch = std::sqrt(half / random.gamma(half));
    for (double& value : point) value *= stretch;
    if ((rest -= flow_share_) < 0) {
      flow_->bend(point);
      continue;
    }
    Index k = 0;
    while (k + 1 < factors_.components() && (rest -= factors_.weights[k]) > 0) ++k;
    for (Index i = dims - 1; i >= 0; --i) {
      point[i] =
          factors_.mean(k)[i] + dot(point.first(i + 1), factors_.covariance(k).subspan(i * dims));
    }
  }
}

Values Proposal::log_ratios(Matrix<const double> z, std::span<const double> log_priors,
                            Workers& workers) const {
  if (!density_) return Values(z.rows, 0.0);
  Values ratios(z.rows, std::log(kPriorShare));
  const double nanoseconds = z.rows * density_->components * (3 + 0.1 * z.cols * z.cols);
  workers.for_each(ceil_div(z.rows, kBlockRows), nanoseconds, [&](Index block, int) {
    const Index first = block * kBlockRows, rows = std::min(kBlockRows, z.rows - first);
    Values logs(rows);
    const auto points = Matrix<const double>::row_major(&z(first, 0), rows, z.cols);
    const std::span<double> totals = std::span(ratios).subspan(first, rows);
    const auto add = [&](double log_share) {
      for (Index row = 0; row < rows; ++row) logs[row] -= log_priors[first + row];
      add_logs(totals, logs, log_share);
    };
    write_log_densities(points, logs, workers);
    add(0);
    if (!flow_) return;
    write_flow_log_densities(points, logs, workers);
    add(std::log(flow_share_));
  });
  return ratios;
}

void Proposal::write_log_densities(Matrix<const double> z, std::span<double> out,
                                   Workers& workers) const {
  const Index rows = z.rows, count = density_->components, exponent = z.cols + 2;
  const double dof = degrees_of_freedom(z.cols);
  Values roots(rows * count), largest(rows, 0.0);
  squared_distances(*density_, z, Matrix<double>::col_major(roots.data(), rows, count), workers);
  for (Index k = 0; k < count; ++k) {
    double* column = &roots[k * rows];
    const double peak = root_peaks_[k] * dof;
    for (Index row = 0; row < rows; ++row) {
      column[row] = peak / (dof + column[row]);
      largest[row] = std::max(largest[row], column[row]);
    }
  }
  const double negligible = std::exp(-600.0 / exponent);  // whose power would be a slow denormal
  std::ranges::fill(out, 0.0);
  for (Index k = 0; k < count; ++k) {
    double* column = &roots[k * rows];
    for (Index row = 0; row < rows; ++row) {
      column[row] = std::max(column[row] / largest[row], negligible);
    }
    add_powers(out.data(), column, exponent, rows);
  }
  log_in_place(out);
  log_in_place(largest);
  for (Index row = 0; row < rows; ++row) out[row] += exponent * largest[row];
}

void Proposal::write_flow_log_densities(Matrix<const double> z, std::span<double> out,
                                        Workers& workers) const {
  const Index dims = z.cols;
  std::ranges::fill(out, log_t_over_normal(dims) - dims / 2.0 * std::log(2 * std::numbers::pi));
  Values columns = columns_of(z), bases(z.rows, 1.0);
  flow_->straighten(columns, out, workers);
  const double per_dof = 1 / degrees_of_freedom(dims);
  for (Index j = 0; j < dims; ++j) {
    const double* column = &columns[j * z.rows];
    for (Index row = 0; row < z.rows; ++row) bases[row] += column[row] * column[row] * per_dof;
  }
  for (double& base : bases) base = base < 1e300 ? base : 1e300;
  log_in_place(bases);
  for (Index row = 0; row < z.rows; ++row) out[row] -= (dims + 2) * bases[row];
}

}  // namespace occamx::evidence
