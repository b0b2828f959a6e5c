#include "kernels/glm/factor.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense.hpp"

namespace occamx::glm {
namespace {

constexpr double kTiniestPivot = 1e-280;
constexpr Index kRowsPerCheckpoint = 16;

}  // namespace

void Factor::compute(std::span<const double> matrix, std::span<const double> extra, Index size,
                     Workers& workers) {
  size_ = size;
  lower_.assign(matrix.begin(), matrix.end());
  for (std::size_t i = 0; i < extra.size(); ++i) lower_[i] += extra[i];
  for (auto* vector : {&pivots_, &shares_, &scaled_}) vector->resize(size);
  for (Index i = 0; i < size; ++i) {
    double* entries = lower_.data() + i * size;
    for (Index j = 0; j < i; ++j) {
      // A singular column explains nothing of the later ones.
      scaled_[j] = shares_[j] > kSingular ? entries[j] - dot(scaled_.data(), row(j), j) : 0;
      entries[j] = scaled_[j] / pivots_[j];
    }
    const double pivot = entries[i] - dot(scaled_.data(), entries, i);
    shares_[i] = pivot > kTiniestPivot ? pivot / entries[i] : 0;
    pivots_[i] = std::max({kTiniestPivot, kSingular * std::abs(entries[i]), pivot});
    if ((i + 1) % kRowsPerCheckpoint == 0) workers.checkpoint();
  }
}

double Factor::conditioning(Index count) const {
  double least = 1;
  for (Index i = 0; i < count; ++i) least = std::min(least, shares_[i]);
  return least;
}

double Factor::log_determinant() const {
  double total = 0;
  for (double pivot : pivots_) total += std::log(pivot);
  return total;
}

double Factor::solve(std::span<double> vector, double last_limit) {
  if (size_ == 0) return 0;
  for (Index i = 0; i < size_; ++i) vector[i] -= dot(row(i), vector.data(), i);
  pivots_.back() = std::max(pivots_.back(), std::abs(vector.back()) / last_limit);
  double product = 0;
  for (Index i = 0; i < size_; ++i) {
    const double solved = vector[i] / pivots_[i];
    product += solved * vector[i];
    vector[i] = solved;
  }
  for (Index i = size_ - 1; i > 0; --i) {
    for (Index j = 0; j < i; ++j) vector[j] -= row(i)[j] * vector[i];
  }
  return product;
}

void Factor::invert(std::span<double> inverse, Workers& workers) const {
  // Row j becomes column j of the inverse of L, from its diagonal on.
  std::vector<double> columns(size_ * size_), scaled(size_);
  for (Index j = size_ - 1; j >= 0; --j) {
    double* column = columns.data() + j * size_;
    column[j] = 1;
    for (Index i = j + 1; i < size_; ++i) column[i] = -dot(row(i) + j, column + j, i - j);
    for (Index i = j; i < size_; ++i) scaled[i] = column[i] / pivots_[i];
    for (Index i = j; i < size_; ++i) {
      inverse[i * size_ + j] = inverse[j * size_ + i] =
          dot(&scaled[i], &columns[i * size_ + i], size_ - i);
    }
    workers.checkpoint();
  }
}

}  // namespace occamx::glm
