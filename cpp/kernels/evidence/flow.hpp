// One smooth map from a curved or funnel-shaped posterior to a standard normal.
//
// A mixture needs a component for every stretch of a ridge, and the counts multiply when there are
// several ridges. This map costs a few numbers for each.
#pragma once

#include "kernels/evidence/funnel.hpp"

namespace occamx::evidence {

class Flow {
 public:
  /// Nothing if the points show neither a curved ridge nor a funnel. The weights sum to 1.
  static std::optional<Flow> fit(const mixture::Points& points, Workers& workers);

  /// Maps points that are stored a column after another, and adds to each one's log Jacobian.
  void straighten(std::span<double> columns, std::span<double> log_jacobians,
                  Workers& workers) const;
  /// The inverse, on one point.
  void bend(std::span<double> point) const;

  /// Coordinate `child` follows a parabola in `parent`, and a small correction.
  struct Ridge {
    Index parent, child;
    double centre, slope, curvature;
    Profile correction = {};

    double operator()(double x) const {
      return (slope + curvature * (x - centre)) * (x - centre) + correction(x);
    }
  };

 private:
  /// Adds at least one, so that the result is white. Returns the mean log density, up to a
  /// constant.
  double fit_funnels(Values columns, std::span<const double> weights, Workers& workers);

  std::vector<Ridge> ridges_;    // each before any in which its child is the parent
  std::vector<Funnel> funnels_;  // each fitted to what the ridges and earlier funnels leave
};

}  // namespace occamx::evidence
