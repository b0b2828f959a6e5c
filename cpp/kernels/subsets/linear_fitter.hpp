#pragma once

#include "kernels/subsets/family.hpp"
#include "kernels/subsets/fit_table.hpp"

namespace occamx::subsets {

/// Least squares from the Gram matrix, by Cholesky's method.
class LinearFitter : public Fitter {
 public:
  LinearFitter(Matrix<const double> gram, const FitTable& table, Workers& workers)
      : gram_(gram), table_(table), workers_(workers) {}

  double score(std::span<const int> columns) override;
  void estimate(Estimate& out) override;

 private:
  Matrix<const double> gram_;
  const FitTable& table_;
  Workers& workers_;
  std::vector<int> columns_;
  /// The factor of the columns, and the target along each of its directions.
  std::vector<double> lower_, explained_;
  double unexplained_ = 1;
};

std::unique_ptr<Family> linear_family(Matrix<const double> gram,
                                      std::shared_ptr<const FitTable> table);

}  // namespace occamx::subsets
