#include "kernels/subsets/linear_fitter.hpp"

#include "kernels/cholesky.hpp"
#include "kernels/dense.hpp"

namespace occamx::subsets {

double LinearFitter::score(std::span<const int> columns) {
  columns_.assign(columns.begin(), columns.end());
  const Index size = std::ssize(columns), target = gram_.cols - 1;
  work += 40 + size * size * (4 + size / 16.0);
  lower_.resize(size * size);
  explained_.resize(size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) lower_[i * size + j] = gram_(columns[i], columns[j]);
    explained_[i] = gram_(target, columns[i]);
  }
  if (!cholesky(lower_, size, {.share = 0, .absolute = kCollinear}, &workers_)) return kImpossible;
  solve_lower(lower_, explained_);
  unexplained_ = gram_(target, target) - dot(explained_, explained_);
  return table_.log_bayes_factor(unexplained_, size);
}

void LinearFitter::estimate(Estimate& out) {
  const Index size = std::ssize(columns_);
  const Quad fit = table_.at(table_.coordinate(unexplained_), size);
  out.columns = columns_;
  out.noise = table_.noise(unexplained_, fit[FitTable::kShrinkage],
                           fit[FitTable::kShrinkageSquared], fit[FitTable::kSpread]);
  solve_upper(lower_, out.mean = explained_);
  invert_product(out.second = lower_, size, &workers_);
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
