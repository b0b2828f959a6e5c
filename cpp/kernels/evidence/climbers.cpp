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

/// The possible points of both batches, best first.
Batch ranked_union(const Batch& summits, const Batch& batch) {
  std::vector<std::pair<const Batch*, Index>> rows;
  for (const Batch* source : {&summits, &batch}) {
    for (Index row = 0; row < std::min(source->size(), kMostPoints); ++row) {
      if (source->log_likelihoods[row] > kLogZero) rows.emplace_back(source, row);
    }
  }
  std::ranges::stable_sort(rows, {},
                           [](auto row) { return -row.first->log_likelihoods[row.second]; });
  Batch ranked{batch.dims};
  for (const auto& [source, row] : rows) ranked.push_row(*source, row);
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
    if (ranked.log_likelihoods[row] == ranked.log_likelihoods[row - 1]) continue;  // a plateau
    const Summit summit = neighbours.survey(row);
    if (summit.rank >= kLeastRank) summits.push_back(summit);
  }
  std::ranges::stable_sort(summits, std::greater{}, &Summit::rank);
  summits.resize(std::min(summits.size(), kMostClimbers));

  summits_.resize(0);
  for (const Summit& summit : summits) {
    summits_.push_row(ranked, summit.row);
    const double* point = &ranked.z()(summit.row, 0);
    Mixture climber{dims,
                    {std::min(kLargestShare, kTotalShare / summits.size())},
                    Values(point, point + dims),
                    mixture::identity(dims)};
    for (double& cell : climber.covariances) cell *= 2 * summit.spacing / dims;
    keep_regular(climber, 0);
    append(climbers, climber);
  }
  return climbers;
}

}  // namespace occamx::evidence
