#include "kernels/evidence/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/elementwise.hpp"

namespace occamx::evidence {
namespace {

constexpr Index kDraws = 2000;
constexpr Index kLargestKept = 1000;

}  // namespace

Estimate::Estimate(Index dims) : log_sums_(3, kLogZero), draws_{dims} { draws_.resize(kDraws); }

void Estimate::add(const Batch& batch, const Values& log_weights, Random& random) {
  count_ += batch.size();
  if (std::ranges::max(log_weights) == kLogZero) return;
  Values powers = log_weights, sums;
  while (sums.size() < log_sums_.size()) {
    sums.push_back(log_sum_exp(powers));
    for (double& power : powers) power *= 2;
  }
  add_logs(log_sums_, sums, 0);
  resample(batch, log_weights, std::exp(sums[0] - log_sums_[0]), random);

  largest_.insert(largest_.end(), log_weights.begin(), log_weights.end());
  const Index kept = std::min(kLargestKept, std::ssize(largest_));
  std::ranges::nth_element(largest_, largest_.begin() + kept, std::greater{});
  largest_.resize(kept);
  std::ranges::sort(largest_, std::greater{});
}

double Estimate::log_z() const { return log_sums_[0] - std::log(count_); }

double Estimate::relative_variance() const {
  if (largest_.empty()) return kInfinity;
  const double second = std::exp(log_sums_[1] - 2 * log_z()) / count_;
  const double fourth = std::exp(log_sums_[2] - 4 * log_z()) / count_;
  const double variance = std::max(second - 1, 0.0);
  const double doubt = std::sqrt(std::max(fourth / (second * second) - 1, 0.0) / count_);
  return variance * (1 + 2 * doubt);
}

double Estimate::tail_index() const {
  const Index size = std::min<Index>(std::sqrt(count_), std::ssize(largest_) - 1);
  if (size < 1 || largest_[size] == kLogZero) return kInfinity;
  return std::reduce(largest_.begin(), largest_.begin() + size) / size - largest_[size];
}

/// Systematic resampling, into as many random places as the batch's `share` of the weight earns.
void Estimate::resample(const Batch& batch, const Values& log_weights, double share,
                        Random& random) {
  const Values weights = normalized(log_weights);
  const Index count = std::min<Index>(kDraws, share * kDraws + random.uniform());
  std::vector<Index> places(kDraws);
  std::iota(places.begin(), places.end(), 0);
  double due = random.uniform();
  for (Index row = 0, done = 0; row < batch.size(); ++row) {
    for (due += weights[row] * count; due >= 1 && done < count; due -= 1, ++done) {
      std::swap(places[done], places[done + random.below(kDraws - done)]);
      draws_.copy_row(places[done], batch, row);
    }
  }
}

}  // namespace occamx::evidence
