#include "kernels/subsets/tree.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace occamx::subsets {
namespace {

double log_add(double a, double b) {
  const double larger = std::max(a, b);
  return larger == kImpossible ? larger : larger + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace

Tree::Tree(Matrix<const double> reduced, const Space& model_space, const FitTable& fit_table,
           std::vector<int> terms_in_lanes)
    : space(model_space),
      table(fit_table),
      lane_terms(std::move(terms_in_lanes)),
      columns(space.kept()),
      count_priors(space.terms() + 2),
      size_limits(space.columns() + 2),
      order{space.columns()},
      stride_(space.terms() + 4),
      growths_(table.cells()) {
  const int lanes_used = 1 << lane_terms.size();
  for (int lane = 0; lane < 4; ++lane) {
    if (lane >= lanes_used) lane_log_odds[lane] = kImpossible;
    for (std::size_t j = 0; j < lane_terms.size(); ++j) {
      if (lane >> j & 1) lane_log_odds[lane] += space.log_odds[lane_terms[j]];
    }
    for (int count = 0; count < std::ssize(count_priors); ++count) {
      count_priors[count][lane] = space.count_prior(count + kLaneSizes[lane]);
    }
    for (int size = 0; size < std::ssize(size_limits); ++size) {
      size_limits[size][lane] = size + kLaneSizes[lane] <= space.max_columns ? 0 : kImpossible;
    }
  }

  for (int term = 0; term < space.terms(); ++term) {
    for (int column = space.starts[term]; column < space.starts[term + 1]; ++column) {
      columns.push_back({space.log_odds[term], term, space.width(term), space.is_plain(term)});
      if (std::ranges::count(lane_terms, term) == 0) order.push_back(column);
    }
  }
  for (const int term : lane_terms) order.push_back(space.starts[term]);
  for (int column = 0; column < space.kept(); ++column) order.push_back(column);
  for (const double entry : factor_in_order(reduced, order)) root.push_back(Quad{} + entry);
}

/// By terms left and terms in: the sum, over the ways to add terms, of the prior times a bound on
/// the Occam factors. Those are mildest at the worst fit of the cell and at the largest size, and
/// the terms left are taken to be the likeliest. Each row is followed by its part with a given
/// term.
const std::vector<double>* Tree::log_growth(Index cell) const {
  const int terms = space.terms(), most = space.max_terms();
  const double unexplained = table.unexplained_at(cell);
  std::vector<double> log_occam(most);
  for (int count = 0; count < most; ++count) {
    const int size = std::min(space.columns() - terms + count, space.max_columns - 1);
    log_occam[count] = table.prior().posterior(unexplained, size + 1).log_bayes_factor -
                       table.prior().posterior(unexplained, size).log_bayes_factor;
  }
  std::vector<double> log_odds = space.log_odds;
  std::ranges::sort(log_odds, std::greater());

  std::vector<double> growth(2 * (terms + 1) * stride_, kImpossible);
  std::ranges::copy(space.log_count_prior, growth.begin());
  for (int left = 1; left <= terms; ++left) {
    double *all = &growth[2 * left * stride_], *with_next = all + stride_;
    const double* fewer = all - 2 * stride_;
    for (int count = 0; count <= std::min(most, terms - left); ++count) {
      if (count < most) with_next[count] = log_occam[count] + fewer[count + 1];
      all[count] = log_add(fewer[count], log_odds[left - 1] + with_next[count]);
    }
  }
  return growths_.fill(cell, std::move(growth));
}

}  // namespace occamx::subsets
