// Least squares on every leading part of a basis at once. No design matrix is ever stored.
#pragma once

#include <span>
#include <vector>

#include "kernels/curves/basis.hpp"

namespace occamx::curves {

/// The QR factorisation of [terms, (y - shift) / unit].
struct Factor {
  /// Row-major, with basis.size + 1 rows and columns.
  std::vector<double> r;
  double shift = 0;
  double unit = 1;
  /// Entry k: the residual sum of squares on the first k + 1 terms, in units squared. It is 0
  /// where the rounding of x and y can explain it.
  std::vector<double> rss;
  /// How many leading terms x tells apart.
  Index determined = 0;
};

Factor factorise(const Basis& basis, std::span<const double> x, std::span<const double> y,
                 Workers& workers);

/// Entry k: the mean squared leave-one-out error on the first k + 1 terms, in units squared. It is
/// infinite where the fit without some row is undetermined. There must be two rows or more.
std::vector<double> leave_one_out(const Basis& basis, Matrix<const double> r, double shift,
                                  double unit, std::span<const double> x, std::span<const double> y,
                                  Workers& workers);

/// With t the terms at x[i], writes t . coefficients to mean[i] and |t root|^2 to spread[i].
/// If `root` has no columns, `spread` is not touched.
void predict(const Basis& basis, std::span<const double> coefficients, Matrix<const double> root,
             std::span<const double> x, std::span<double> mean, std::span<double> spread,
             Workers& workers);

}  // namespace occamx::curves
