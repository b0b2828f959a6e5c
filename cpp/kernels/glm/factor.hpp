// The Cholesky factor of an information matrix, which goes on where one is singular.
#pragma once

#include <span>
#include <vector>

#include "kernels/workers.hpp"

namespace occamx::glm {

/// A pivot below this share of its diagonal entry is rounding noise, and is raised to it.
inline constexpr double kSingular = 1e-13;

class Factor {
 public:
  /// Of the sum of two row-major lower triangles; `extra` may be empty.
  void compute(std::span<const double> matrix, std::span<const double> extra, Index size,
               Workers& workers);

  /// The least share of a diagonal entry that was left for its pivot, among the first `count`.
  double conditioning(Index count) const;
  double log_determinant() const;

  /// Solves in place, and returns the product of the vector with its solution. The last pivot is
  /// first raised as far as needed to keep the solution's last entry within `last_limit`.
  double solve(std::span<double> vector, double last_limit);

  /// Writes the whole row-major inverse.
  void invert(std::span<double> inverse, Workers& workers) const;

 private:
  Index size_ = 0;
  std::vector<double> lower_, shares_;
};

}  // namespace occamx::glm
