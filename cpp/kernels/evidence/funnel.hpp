// Funnels: posteriors in which one parameter sets the scale of others.
//
// A mixture creeps down a funnel's neck one component at a time, and looks converged long before it
// is. A fitted scale law reaches the whole neck at once.
#pragma once

#include <algorithm>
#include <optional>

#include "kernels/evidence/components.hpp"
#include "kernels/evidence/profile.hpp"

namespace occamx::evidence {

/// An invertible map that turns a funnel into a standard normal.
///
/// The driving coordinate goes first. Each later one becomes its residual given those before it,
/// and some of these are divided by a common scale that depends on the driver.
class Funnel {
 public:
  /// Nothing unless it describes the points clearly better than a Gaussian. They must be
  /// column-major, and their weights must sum to 1.
  static std::optional<Funnel> fit(const mixture::Points& points, Workers& workers);

  /// The map that scales nothing, and so only whitens.
  static Funnel linear(const mixture::Points& points, Workers& workers);

  bool is_linear() const { return scaled_count_ == 0; }

  /// Maps points that are stored a column after another, and adds to each one's log Jacobian.
  void straighten(std::span<double> columns, std::span<double> log_jacobians,
                  Workers& workers) const;
  /// The inverse, on one point.
  void bend(std::span<double> point) const;

 private:
  /// Chooses for each coordinate between its plain and its scaled regression. Returns the gain in
  /// mean log density, of which `mean_log_scale` is the price of each one scaled.
  double choose(const mixture::Density& plain, const mixture::Density& neck, double mean_log_scale);
  double fit_scale(const mixture::Points& points, const mixture::Density& plain, Workers& workers);
  /// As straighten, with the driver already first. Returns the log of each point's scale.
  Values whiten(std::span<double> columns, Workers& workers) const;

  double log_scale(double driver) const { return std::clamp(log_scale_(driver), -40.0, 40.0); }

  Index driver_ = 0;
  Profile log_scale_;
  Values origin_, whitener_, offsets_;
  std::vector<char> scaled_;
  Index scaled_count_ = 0;
  double log_determinant_ = 0;
};

}  // namespace occamx::evidence
