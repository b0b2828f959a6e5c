#include "kernels/subsets/ledger.hpp"

#include "kernels/simd.hpp"

namespace occamx::subsets {
namespace {

constexpr double kLogOverflow = 200;  // a weight this far above the unit voids the pass

}  // namespace

Ledger::Ledger(const Tree& tree, const Pass& pass, const std::vector<Side>& sides)
    : harvest{Average(tree.space, pass.leaders)},
      tree_(tree),
      sides_(sides),
      columns_(tree.space.columns()),
      log_unit_(pass.log_unit),
      log_leader_(pass.log_leader),
      together_(columns_ * columns_),
      by_count_(tree.space.terms() + 1) {}

/// Offers a twig's models to the leaders.
void Ledger::rank(const Node& node, std::span<const Quad> relative_log_weights) {
  Leaders& leaders = harvest.average.leaders;
  for (std::size_t model = 0; model < relative_log_weights.size(); ++model) {
    for (int lane = 0; lane < 4; ++lane) {
      const double log_weight = relative_log_weights[model][lane] + log_unit_;
      if (log_weight > log_unit_ + kLogOverflow) {
        harvest.log_better = std::max(harvest.log_better, log_weight);
      }
      if (log_weight > log_leader_) leaders.offer({log_weight, terms_of(node, model, lane)});
    }
  }
  if (harvest.log_better > kImpossible) throw Abandoned{};
  log_leader_ = std::max(log_leader_, leaders.threshold());
}

std::vector<int> Ledger::terms_of(const Node& node, std::size_t model, int lane) const {
  std::vector<Side> sides = sides_;
  for (int i = 1; i <= node.columns; ++i) {
    if (model >> (i - 1) & 1) sides[tree_.columns[node.order[i]].term] = Side::kIn;
  }
  for (std::size_t j = 0; j < tree_.lane_terms.size(); ++j) {
    if (lane >> j & 1) sides[tree_.lane_terms[j]] = Side::kIn;
  }
  std::vector<int> terms;
  for (int term = 0; term < std::ssize(sides); ++term) {
    if (sides[term] == Side::kIn) terms.push_back(term);
  }
  return terms;
}

void Ledger::close(const Quad* sums) {
  harvest.models = simd::sum(visited_);
  Average& average = harvest.average;
  average.log_unit = log_unit_;
  average.mass = simd::sum(sums[moments::mass(0)]);
  average.noise = simd::sum(noise_);
  for (int i = 1; i <= columns_; ++i) {
    const int column = tree_.order[i];
    average.mean[column] = -simd::sum(sums[moments::mean(i)]);
    for (int j = 1; j <= i; ++j) {
      const int other = tree_.order[j];
      const Quad both =
          i == j ? sums[moments::mass(i)]
                 : together_[column * columns_ + other] + together_[other * columns_ + column];
      average.pair(column, other) = {simd::sum(sums[moments::product(i, j)]), simd::sum(both)};
    }
  }
  for (int lane = 0; lane < 4; ++lane) {
    for (int count = kLaneSizes[lane]; count <= tree_.space.max_terms(); ++count) {
      average.by_count[count] += by_count_[count - kLaneSizes[lane]][lane];
    }
  }
}

}  // namespace occamx::subsets
