#include "kernels/bootstrap/eliminate.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>
#include <vector>

#include "kernels/simd.hpp"

namespace occamx::bootstrap {
namespace {

/// Models that take their turns against each rival while its shifts are in the cache.
constexpr Index kModelsPerTask = 8;

/// One over the standard error of the gap between two models.
class Precisions {
 public:
  explicit Precisions(Index models) : values_(models * (models - 1) / 2) {}

  double& operator()(Index a, Index b) {
    const auto [low, high] = std::minmax(a, b);
    return values_[high * (high - 1) / 2 + low];
  }

 private:
  std::vector<double> values_;
};

double squared_distance(const double* a, const double* b, Index size) {
  constexpr Index kChains = 4, kLanes = simd::kLanes<double>;
  simd::Doubles sums[kChains] = {};
  Index i = 0;
  for (; i + kChains * kLanes <= size; i += kChains * kLanes) {
    for (Index chain = 0; chain < kChains; ++chain) {
      const auto gap = simd::load(a + i + chain * kLanes) - simd::load(b + i + chain * kLanes);
      sums[chain] += gap * gap;
    }
  }
  double total = simd::sum(sums[0] + sums[1] + sums[2] + sums[3]);
  for (; i < size; ++i) total += (a[i] - b[i]) * (a[i] - b[i]);
  return total;
}

/// Calls visit(a, b) for every b < a. One thread sees all the pairs of an `a`.
/// The loop is one of two equal halves of the job, and `half` says which.
template <class Visit>
void for_each_pair(Index models, Index resamples, int half, Workers& workers, const Visit& visit) {
  const Index tasks = ceil_div(models, kModelsPerTask);
  workers.for_each(tasks, 0.1 * models * models * resamples, [&](Index task, int) {
    workers.report((half + std::pow(static_cast<double>(task) / tasks, 2)) / 2);
    const Index begin = task * kModelsPerTask, end = std::min(models, begin + kModelsPerTask);
    for (Index b = 0; b < end; ++b) {
      for (Index a = std::max(begin, b + 1); a < end; ++a) visit(a, b);
      if (b % 64 == 63) workers.checkpoint();
    }
  });
}

/// Drops, again and again, the model that some remaining rival beats by the largest t statistic.
void find_order(std::span<const double> gains, Precisions& precisions, const Elimination& out,
                Workers& workers) {
  const Index models = std::ssize(gains);
  std::vector<char> dropped(models);
  using Defeat = std::tuple<double, Index, Index>;  // statistic, loser, rival
  const auto worst_defeat = [&](Index model) {
    Defeat worst{0.0, model, 0};
    for (Index rival = 0; rival < model; ++rival) {
      const double statistic = (gains[rival] - gains[model]) * precisions(model, rival);
      if (!dropped[rival] && statistic > std::get<0>(worst)) worst = {statistic, model, rival};
    }
    workers.checkpoint();
    return worst;
  };

  // A defeat only lessens as rivals leave, so a stale one need not be redone until it is on top.
  std::priority_queue<Defeat> defeats;
  for (Index model = 0; model < models; ++model) defeats.push(worst_defeat(model));
  for (Index step = 0; step < models;) {
    const auto [statistic, model, rival] = defeats.top();
    defeats.pop();
    if (dropped[rival]) {
      defeats.push(worst_defeat(model));
    } else {
      dropped[model] = true;
      out.order[step] = model;
      out.ranges[step++] = statistic;
    }
  }
}

}  // namespace

void eliminate(std::span<const double> gains, std::span<const double> resolutions,
               Matrix<const double> shifts, std::span<const double> wobbles, Elimination out,
               Workers& workers) {
  const Index models = shifts.rows, resamples = shifts.cols, last = models - 1;
  Precisions precisions(models);
  for_each_pair(models, resamples, 0, workers, [&](Index a, Index b) {
    const double variance = squared_distance(&shifts(a, 0), &shifts(b, 0), resamples) / resamples;
    precisions(a, b) = 1 / std::max(std::sqrt(variance), resolutions[a] + resolutions[b]);
  });
  find_order(gains, precisions, out, workers);

  // Run backwards, each step adds one model, so every pair is visited once instead of at each step.
  std::fill_n(out.null_ranges.data, models * resamples, 0.0);
  for_each_pair(models, resamples, 1, workers, [&](Index a, Index b) {
    const Index model = out.order[last - a], rival = out.order[last - b];
    const double precision = precisions(model, rival);
    const double *ours = &shifts(model, 0), *theirs = &shifts(rival, 0);
    const double* wobble = &wobbles[(a * (a - 1) / 2 + b) % (std::ssize(wobbles) - resamples)];
    double* range = &out.null_ranges(last - a, 0);
#pragma omp simd
    for (Index i = 0; i < resamples; ++i) {
      const double statistic = std::abs(ours[i] - theirs[i]) * precision * wobble[i];
      range[i] = statistic > range[i] ? statistic : range[i];
    }
  });
  for (Index step = last - 1; step >= 0; --step) {
    for (Index i = 0; i < resamples; ++i) {
      out.null_ranges(step, i) = std::max(out.null_ranges(step, i), out.null_ranges(step + 1, i));
    }
  }
}

}  // namespace occamx::bootstrap
