#include "kernels/bootstrap/eliminate.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <queue>
#include <tuple>
#include <vector>

#include "kernels/simd.hpp"

namespace occamx::bootstrap {
namespace {

/// Models that take their turns against each rival while its shifts are in the cache.
constexpr Index kModelsPerTask = 8;
/// Resamples that share one pass over the standard errors.
constexpr Index kResamplesPerTask = 32;
/// Up to here a standard error comes from the rows, and has no Monte Carlo noise.
constexpr Index kMaxExactRows = 2000;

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

/// The sum of (a - b)^2, times `weights` if there are any.
template <class... Weights>
double squared_distance(const double* a, const double* b, Index size, const Weights*... weights) {
  constexpr Index kChains = 4, kLanes = simd::kLanes<double>;
  const auto term = [&](Index i) {
    const auto gap = simd::load(a + i) - simd::load(b + i);
    return (gap * ... * simd::load(weights + i)) * gap;
  };
  simd::Doubles sums[kChains] = {};
  Index i = 0;
  for (; i + kChains * kLanes <= size; i += kChains * kLanes) {
    for (Index chain = 0; chain < kChains; ++chain) sums[chain] += term(i + chain * kLanes);
  }
  for (; i + kLanes <= size; i += kLanes) sums[0] += term(i);
  double total = simd::sum(sums[0] + sums[1] + sums[2] + sums[3]);
  for (; i < size; ++i) total += ((a[i] - b[i]) * ... * weights[i]) * (a[i] - b[i]);
  return total;
}

Precisions find_precisions(const Contest& contest, Workers& workers) {
  const Index models = contest.shifts.rows, rows = contest.terms.cols;
  const bool exact = contest.scheme.block_size == 1 && rows > 0 && rows <= kMaxExactRows;
  const Matrix<const double> parts = exact ? contest.terms : contest.shifts;
  const double scale = exact ? 1 : 1.0 / parts.cols;
  Precisions precisions(models);
  const Index tasks = ceil_div(models, kModelsPerTask);
  workers.for_each(tasks, 0.1 * models * models * parts.cols, [&](Index task, int) {
    workers.report(std::pow(static_cast<double>(task) / tasks, 2) / 2);
    const Index begin = task * kModelsPerTask, end = std::min(models, begin + kModelsPerTask);
    for (Index b = 0; b < end; ++b) {
      for (Index a = std::max(begin, b + 1); a < end; ++a) {
        const double variance = scale * squared_distance(&parts(a, 0), &parts(b, 0), parts.cols);
        const double resolution = contest.resolutions[a] + contest.resolutions[b];
        precisions(a, b) = 1 / std::max(std::sqrt(variance), resolution);
      }
      workers.checkpoint();
    }
  });
  return precisions;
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

/// One resample's largest t statistic, as the models return in the reverse of their order.
class NullRange {
 public:
  NullRange(const Contest& contest, std::span<const Index> order, Index resample)
      : contest_(contest), order_(order) {
    for (const Index model : order) shifts_.push_back(contest.shifts(model, resample));
    if (contest.terms.cols == 0) return;
    blocks_.draw(contest.terms.cols, contest.scheme, resample);
    if (contest.scheme.block_size != 1) return;
    counts_.resize(contest.terms.cols);
    for (const auto row : blocks_.starts) ++counts_[row];
  }

  /// Adds the model of `step`, given its precision against the model of each later step. Says
  /// whether the range reaches `observed`, which must not fall from one call to the next.
  bool reaches(Index step, std::span<const double> precisions, double observed, Workers& workers) {
    // A pair's own standard error takes a pass over the rows. It is found only if the pair could
    // matter with the least one allowed, which leaves a few pairs in a large sample.
    const double least_ratio = std::sqrt(contest_.least_share);
    double needed = std::max(range_, observed) * least_ratio;
    for (Index later = step + 1, passes = 0; later < std::ssize(order_); ++later) {
      const double shift = shifts_[step] - shifts_[later], precision = precisions[later];
      const double plain = std::abs(shift) * precision;
      if (plain < needed) continue;
      double share = variance(order_[step], order_[later], shift) * precision * precision;
      // Two models that tie on every row drawn say nothing of their standard error.
      share = share < 1e-9 ? 1 : std::max(share, contest_.least_share);
      range_ = std::max(range_, plain / std::sqrt(share));
      needed = std::max(needed, range_ * least_ratio);
      if (++passes % 256 == 0) workers.checkpoint();
    }
    return range_ >= observed;
  }

 private:
  /// Of the shift in the gap between two models, as this resample's blocks estimate it.
  double variance(Index model, Index rival, double shift) const {
    const Index rows = contest_.terms.cols;
    if (rows == 0) return 0;
    const double *a = &contest_.terms(model, 0), *b = &contest_.terms(rival, 0);
    const double per_row = shift / rows;
    if (!counts_.empty()) return squared_distance(a, b, rows, counts_.data()) - shift * per_row;
    double total = 0;
    for (Index block = 0; block < std::ssize(blocks_.starts); ++block) {
      const Index start = blocks_.starts[block], end = blocks_.ends[block];
      const Index length = end > start ? end - start : end - start + rows;
      // The terms are losses and the shift is a gain, so centring adds it.
      const double sum = (a[end] - b[end]) - (a[start] - b[start]) + length * per_row;
      total += sum * sum;
    }
    return total;
  }

  const Contest& contest_;
  std::span<const Index> order_;
  std::vector<double> shifts_, counts_;
  Blocks blocks_;
  double range_ = 0;
};

}  // namespace

void eliminate(const Contest& contest, Elimination out, Workers& workers) {
  const Index models = contest.shifts.rows, resamples = contest.shifts.cols;
  Precisions precisions = find_precisions(contest, workers);
  find_order(contest.gains, precisions, out, workers);

  // Run backwards, each step adds one model, so every pair is visited once instead of at each step.
  std::ranges::fill(out.exceeding, 0);
  std::mutex counting;
  const Index tasks = ceil_div(resamples, kResamplesPerTask);
  const double nanoseconds = (0.5 * models * models + 5.0 * contest.terms.cols) * resamples;
  workers.for_each(tasks, nanoseconds, [&](Index task, int) {
    workers.report(0.5 + 0.5 * task / tasks);
    std::vector<NullRange> nulls;
    const Index begin = task * kResamplesPerTask;
    for (Index i = begin; i < std::min(resamples, begin + kResamplesPerTask); ++i) {
      nulls.emplace_back(contest, out.order, i);
    }
    std::vector<double> against(models);
    std::vector<Index> exceeding(models);
    for (Index step = models - 1; step >= 0; --step) {
      for (Index later = step + 1; later < models; ++later) {
        against[later] = precisions(out.order[step], out.order[later]);
      }
      for (NullRange& null : nulls) {
        exceeding[step] += null.reaches(step, against, out.ranges[step], workers);
      }
      workers.checkpoint();
    }
    const std::lock_guard lock(counting);
    for (Index step = 0; step < models; ++step) out.exceeding[step] += exceeding[step];
  });
}

}  // namespace occamx::bootstrap
