// Tells a cluster from a spike. A mixture's likelihood is unbounded, so a fit can score well only
// because one component has shrunk onto tied values, or onto a few rows that happen to line up.
#pragma once

#include <mutex>

#include "kernels/mixture/model.hpp"
#include "kernels/workers.hpp"

namespace occamx::mixture {

class CollapseTest {
 public:
  /// `metric` holds the columns' variances. It and the points' rows must outlive the test.
  CollapseTest(const Points& points, const Mixture& metric);

  /// `rows` is how many observations the mixture was fitted to.
  bool collapsed(const Mixture& mixture, double rows, Workers& workers) const;

  /// Variances that, added to each covariance, keep any fit from turning singular.
  const Values& ridge() const { return exact().ridge; }

 private:
  struct Floors {
    Values floor;  // the least variance that each column's rounding can resolve
    Values ridge;
  };

  Floors measure(Index rows) const;
  const Floors& exact() const;

  const Points points_;
  const Mixture& metric_;
  // Sorting whole columns is slow. A few rows give higher floors, which most fits clear anyway.
  const Floors rough_;
  mutable Floors exact_;
  mutable std::mutex mutex_;
};

}  // namespace occamx::mixture
