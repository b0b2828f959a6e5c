#include "kernels/subsets/average.hpp"

#include <algorithm>
#include <cmath>

namespace occamx::subsets {
namespace {

constexpr double kHeadroom = 50;
constexpr double kNegligibleLog = -70;  // even 2^42 such models are lost in rounding

}  // namespace

void Leaders::offer(RankedModel model) {
  if (model.log_weight < threshold_) return;
  models_.push_back(std::move(model));
  if (std::ssize(models_) >= 2 * capacity_) sorted();
}

std::vector<RankedModel>& Leaders::sorted() {
  std::ranges::sort(models_, [](const RankedModel& a, const RankedModel& b) {
    return a.log_weight != b.log_weight ? a.log_weight > b.log_weight : a.terms < b.terms;
  });
  if (std::ssize(models_) >= capacity_) {
    models_.erase(models_.begin() + capacity_, models_.end());
    threshold_ = models_.back().log_weight;
  }
  return models_;
}

Average::Average(const Space& space, Index leader_count)
    : mean(space.columns() + 1), by_count(space.max_terms() + 1), leaders(leader_count) {}

PairSums& Average::pair(Index first, Index second) {
  return pairs[std::max(first, second) * std::ssize(mean) + std::min(first, second)];
}

bool Average::is_negligible(double log_weight) const {
  return log_weight < log_unit + kNegligibleLog && log_weight < leaders.threshold();
}

void Average::change_unit(double log_value) {
  const double factor = std::exp(log_unit - log_value);
  log_unit = log_value;
  for (double* sum : {&mass, &noise, &separated}) *sum *= factor;
  for (double& sum : mean) sum *= factor;
  for (double& sum : by_count) sum *= factor;
  for (auto& [key, sums] : pairs) sums = {sums.product * factor, sums.together * factor};
}

void Average::add(std::span<const int> terms, double log_weight, double log_mass,
                  const Estimate& fit) {
  if (log_mass > log_unit + kHeadroom) change_unit(log_mass);
  const double weight = std::exp(log_mass - log_unit);
  mass += weight;
  noise += weight * fit.noise;
  separated += weight * fit.separated;
  by_count[terms.size()] += weight;
  const std::size_t size = fit.columns.size();
  for (std::size_t i = 0; i < size; ++i) {
    mean[fit.columns[i]] += weight * fit.mean[i];
    for (std::size_t j = 0; j <= i; ++j) {
      PairSums& sums = pair(fit.columns[i], fit.columns[j]);
      sums.product += weight * fit.second[i * size + j];
      sums.together += weight;
    }
  }
  if (log_weight >= leaders.threshold()) {
    leaders.offer({log_weight, {terms.begin(), terms.end()}, log_mass, fit.columns, fit.mean});
  }
}

void Average::add(Average other) {
  if (other.log_unit == kImpossible) return;
  if (other.log_unit > log_unit) change_unit(other.log_unit);
  const double factor = std::exp(other.log_unit - log_unit);
  mass += factor * other.mass;
  noise += factor * other.noise;
  separated += factor * other.separated;
  for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += factor * other.mean[i];
  for (std::size_t i = 0; i < by_count.size(); ++i) by_count[i] += factor * other.by_count[i];
  for (const auto& [key, sums] : other.pairs) {
    PairSums& own = pairs[key];
    own.product += factor * sums.product;
    own.together += factor * sums.together;
  }
  for (RankedModel& model : other.leaders.sorted()) leaders.offer(std::move(model));
}

}  // namespace occamx::subsets
