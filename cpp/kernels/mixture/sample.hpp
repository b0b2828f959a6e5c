// A few rows that stand for all of them while starts are tried.
#pragma once

#include "kernels/mixture/model.hpp"
#include "kernels/random.hpp"
#include "kernels/workers.hpp"

namespace occamx::mixture {

/// Distinct rows in sorted order, so that neither the order of the rows nor the choice between
/// repeating a row and weighting it changes a start.
class Sample {
 public:
  /// Takes every row if there are at most `limit`. Otherwise it draws that many, favouring those
  /// far from the one component of `metric` so as not to miss a small cluster, and reweights them.
  Sample(const Points& points, Index limit, const Mixture& metric, Random random, Workers& workers);

  Points points() const {
    return {Matrix<const double>::col_major(values_.data(), std::ssize(weights_), dims_), weights_};
  }
  bool complete() const { return complete_; }

 private:
  Index dims_;
  bool complete_;
  Values values_, weights_;
};

/// Each column's largest value less its smallest, over the rows that have weight.
Values column_ranges(const Points& points, Workers& workers);

}  // namespace occamx::mixture
