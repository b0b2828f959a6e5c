// Arithmetic on columns of values and on their weights.
#pragma once

#include "kernels/dense.hpp"
#include "kernels/mixture/model.hpp"

namespace occamx::evidence {

using mixture::Values;

inline constexpr double kLogZero = -kInfinity;

Values product(std::span<const double> a, std::span<const double> b);

/// Turns logs into weights that sum to 1.
Values normalized(Values log_weights);

/// Of weights that sum to 1.
double effective_size(std::span<const double> weights);

/// The weights with the few largest cut down, so that no single point decides a fit.
Values clipped(Values weights);

/// totals = log(exp(totals) + exp(terms + shift)), for finite terms.
void add_logs(std::span<double> totals, std::span<const double> terms, double shift);

struct Spread {
  double mean, sd;
};

/// The weights sum to 1.
Spread spread_of(std::span<const double> values, std::span<const double> weights);

/// A copy in column-major order.
Values columns_of(Matrix<const double> x);

/// Of a column-major matrix.
inline std::span<const double> column_of(Matrix<const double> x, Index column) {
  return {&x(0, column), static_cast<std::size_t>(x.rows)};
}

}  // namespace occamx::evidence
