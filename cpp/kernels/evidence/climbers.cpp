#include "kernels/evidence/climbers.hpp"

#include <algorithm>
#include <limits>

#include "kernels/mixture/symmetric.hpp"

namespace occamx::evidence {
namespace {

constexpr Index kMostDims = 16;  // beyond this, a point has no near neighbours
constexpr Index kMostPoints = 3000;
constexpr std::size_t kMostClimbers = 24;
constexpr double kTotalShare = 0.25, kLargestShare = 0.03;
constexpr Index kLeastRank = 7;  // on a plain slope, one point in 2^7 gets this far by chance
constexpr float kFar = std::numeric_limits<float>::max();

struct Summit {
  Index row;
  Index rank;      ///< How many points are nearer than any better one.
  double spacing;  ///< The squared distance to the nearest.
};

/// The log posterior density. The likelihood alone would lead to infinity for a mode on a bound.
double height(const Batch& batch, Index row) {
  const std::span<const double> point(&batch.z()(row, 0), batch.dims);
  return batch.log_likelihoods[row] + batch.log_corrections[row] - dot(point, point) / 2;
}

/// The possible points of both batches, best first.
Batch ranked_union(Batch summits, const Batch& batch) {
  for (Index row = 0; row < std::min(batch.size(), kMostPoints); ++row) {
    if (batch.log_likelihoods[row] > kLogZero) summits.push_row(batch, row);
  }
  std::vector<std::pair<double, Index>> order;
  for (Index row = 0; row < summits.size(); ++row) order.emplace_back(-height(summits, row), row);
  std::ranges::sort(order);
  Batch ranked{batch.dims};
  for (const auto& [depth, row] : order) ranked.push_row(summits, row);
  return ranked;
}

/// Single precision halves the time of this quadratic search.
class Neighbours {
 public:
  explicit Neighbours(const Batch& ranked)
      : rows_(ranked.size()), dims_(ranked.dims), columns_(rows_ * dims_), distances_(rows_) {
    for (Index j = 0; j < dims_; ++j) {
      for (Index i = 0; i < rows_; ++i)
        columns_[j * rows_ + i] = ranked.z()(i, j) - ranked.z()(0, j);
    }
  }

  Summit survey(Index row) {
    std::ranges::fill(distances_, 0.0f);
    float* distances = distances_.data();
    for (Index j = 0; j < dims_; ++j) {
      const float *column = &columns_[j * rows_], own = column[row];
      for (Index i = 0; i < rows_; ++i) distances[i] += (column[i] - own) * (column[i] - own);
    }
    float better = kFar, worse = kFar;
    int rank = 0;
#pragma omp simd reduction(min : better)
    for (Index i = 0; i < row; ++i) better = distances[i] < better ? distances[i] : better;
#pragma omp simd reduction(min : worse) reduction(+ : rank)
    for (Index i = row + 1; i < rows_; ++i) {
      worse = distances[i] < worse ? distances[i] : worse;
      rank += distances[i] < better;
    }
    return {row, rank, worse};
  }

 private:
  Index rows_, dims_;
  std::vector<float> columns_, distances_;
};

}  // namespace

Mixture Climbers::advance(const Batch& batch) {
  const Index dims = batch.dims;
  Mixture climbers{dims};
  if (dims > kMostDims) return climbers;
  const Batch ranked = ranked_union(summits_, batch);
  Neighbours neighbours(ranked);
  std::vector<Summit> summits;
  for (Index row = 1; row < ranked.size(); ++row) {
    if (height(ranked, row) == height(ranked, row - 1)) continue;  // a plateau
    const Summit summit = neighbours.survey(row);
    if (summit.rank >= kLeastRank) summits.push_back(summit);
  }
  std::ranges::stable_sort(summits, std::greater{}, &Summit::rank);
  summits.resize(std::min(summits.size(), kMostClimbers));

  if (!clear_modes_) {  // later batches hold clusters of the climbers' own making
    clear_modes_ =
        std::ranges::count_if(summits, [&](Summit s) { return s.rank >= 10 * dims * dims; });
  }
  summits_.resize(0);
  for (const Summit& summit : summits) {
    summits_.push_row(ranked, summit.row);
    const double* point = &ranked.z()(summit.row, 0);
    Mixture climber{dims,
                    {std::min(kLargestShare, kTotalShare / summits.size())},
                    Values(point, point + dims),
                    mixture::identity(dims)};
    for (double& cell : climber.covariances) cell *= (1.5 + 6.0 / dims) * summit.spacing / dims;
    keep_regular(climber, 0);
    append(climbers, climber);
  }
  return climbers;
}

}  // namespace occamx::evidence
