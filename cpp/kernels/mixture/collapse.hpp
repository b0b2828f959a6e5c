// Tells a cluster from a spike. A mixture's likelihood is unbounded, so a fit can score well only
// because one component has shrunk onto tied values, or onto a few rows that happen to line up.
#pragma once

#include "kernels/mixture/model.hpp"

namespace occamx::mixture {

class CollapseTest {
 public:
  /// `metric` holds the columns' variances.
  CollapseTest(const Points& points, const Mixture& metric);

  /// `rows` is how many observations the mixture was fitted to.
  bool collapsed(const Mixture& mixture, double rows) const;

  /// Variances that, added to each covariance, keep any fit from turning singular.
  const Values& ridge() const { return ridge_; }

 private:
  Values floor_;  // the least variance that each column's rounding can resolve
  Values ridge_;
};

}  // namespace occamx::mixture
