#include "kernels/subsets/linear_fitter.hpp"

#include <cmath>

namespace occamx::subsets {

double LinearFitter::score(std::span<const int> columns) {
  columns_.assign(columns.begin(), columns.end());
  const Index size = std::ssize(columns), stride = size + 1;
  work += 40 + size * size * (4 + size / 16.0);
  lower_.resize(stride * stride);
  for (Index i = 0; i <= size; ++i) {
    double* row = &lower_[i * stride];
    const Index column = i < size ? columns[i] : gram_.cols - 1;
    double left = gram_(column, column);
    for (Index j = 0; j < i; ++j) {
      const double* earlier = &lower_[j * stride];
      double overlap = 0;
#pragma omp simd reduction(+ : overlap)
      for (Index k = 0; k < j; ++k) overlap += row[k] * earlier[k];
      row[j] = (gram_(column, columns[j]) - overlap) * earlier[j];
      left -= row[j] * row[j];
    }
    if (i == size) {
      unexplained_ = left;
    } else if (left > kCollinear) {
      row[i] = 1 / std::sqrt(left);
    } else {
      return kImpossible;
    }
  }
  return table_.log_bayes_factor(unexplained_, size);
}

void LinearFitter::estimate(Estimate& out) {
  const Index size = std::ssize(columns_), stride = size + 1;
  const Quad fit = table_.at(table_.coordinate(unexplained_), size);
  out.columns = columns_;
  out.mean.assign(size, 0);
  out.second.assign(size * size, 0);
  out.noise = table_.noise(unexplained_, fit[FitTable::kShrinkage],
                           fit[FitTable::kShrinkageSquared], fit[FitTable::kSpread]);

  // Each row of the inverse of L adds its share of the coefficients and of inv(X'X).
  inverse_.assign(size * size, 0);
  for (Index i = 0; i < size; ++i) {
    double* row = &inverse_[i * size];
    const double* lower = &lower_[i * stride];
    for (Index k = 0; k < i; ++k) {
      const double multiplier = lower[k] * lower[i];
      for (Index j = 0; j <= k; ++j) row[j] -= multiplier * inverse_[k * size + j];
    }
    row[i] = lower[i];
    for (Index k = 0; k <= i; ++k) {
      out.mean[k] += row[k] * lower_[size * stride + i];
      for (Index j = 0; j <= k; ++j) out.second[k * size + j] += row[k] * row[j];
    }
  }
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double& entry = out.second[i * size + j];
      entry = fit[FitTable::kSpread] * entry +
              fit[FitTable::kShrinkageSquared] * out.mean[i] * out.mean[j];
    }
  }
  for (double& coefficient : out.mean) coefficient *= fit[FitTable::kShrinkage];
}

}  // namespace occamx::subsets
