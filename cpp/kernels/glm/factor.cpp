#include "kernels/glm/factor.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/cholesky.hpp"
#include "kernels/dense.hpp"

namespace occamx::glm {
namespace {

constexpr double kTiniestPivot = 1e-280;

}  // namespace

void Factor::compute(std::span<const double> matrix, std::span<const double> extra, Index size,
                     Workers& workers) {
  size_ = size;
  lower_.assign(matrix.begin(), matrix.end());
  add_scaled(lower_.data(), 1, extra.data(), std::ssize(extra));
  shares_.resize(size);
  cholesky(lower_, size, {kSingular, kTiniestPivot}, &workers, shares_);
}

double Factor::conditioning(Index count) const {
  double least = 1;
  for (Index i = 0; i < count; ++i) least = std::min(least, shares_[i]);
  return least;
}

double Factor::log_determinant() const { return occamx::log_determinant(lower_, size_); }

double Factor::solve(std::span<double> vector, double last_limit) {
  if (size_ == 0) return 0;
  solve_lower(lower_, vector);
  double& last = lower_.back();
  const double pull = vector.back() * last;
  last = std::max(last, std::sqrt(std::abs(pull) / last_limit));
  vector.back() = pull / last;
  const double product = dot(vector, vector);
  solve_upper(lower_, vector);
  return product;
}

void Factor::invert(std::span<double> inverse, Workers& workers) const {
  std::ranges::copy(lower_, inverse.begin());
  invert_product(inverse, size_, &workers);
}

}  // namespace occamx::glm
