#include "kernels/mixture/moves.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/mixture/starts.hpp"
#include "kernels/mixture/symmetric.hpp"

namespace occamx::mixture {
namespace {

constexpr Index kSplitSteps = 4;
constexpr std::size_t kShortlist = 3;
/// Gains and costs are estimated as if the other components stood still, which is pessimistic.
constexpr double kOptimism = 3;

/// Replaces components `first` and `second`, which are the same one for a split.
struct Change {
  Index first = 0, second = 0;
  double gain = 0;  // in log-likelihood
  Mixture replacement = {};
};

void keep_best(std::vector<Change>& changes) {
  std::ranges::stable_sort(changes, std::greater{}, &Change::gain);
  changes.resize(std::min(changes.size(), kShortlist));
}

void append(Mixture& to, const Mixture& from, Index k, double weight) {
  to.weights.push_back(weight);
  std::ranges::copy(from.mean(k), std::back_inserter(to.means));
  std::ranges::copy(from.covariance(k), std::back_inserter(to.covariances));
}

Mixture empty_like(const Mixture& mixture) {
  return {.dims = mixture.dims,
          .structure = mixture.structure.diagonal() ? kDiagonal : Structure{}};
}

/// Fits two components to the rows that belong to component k.
Change split(const Points& points, std::span<const Index> labels, const Mixture& mixture, Index k,
             const Mixture& metric, Workers& workers) {
  Values values, weights;
  for (Index row = 0; row < points.x.rows; ++row) {
    if (labels[row] != k) continue;
    weights.push_back(points.weight(row));
    for (Index j = 0; j < mixture.dims; ++j) values.push_back(points.x(row, j));
  }
  if (weights.size() < 2) return {k, k, kNoTarget};
  const Points members{
      Matrix<const double>::row_major(values.data(), std::ssize(weights), mixture.dims), weights};
  Mixture whole = empty_like(mixture);
  append(whole, mixture, k, 1);
  Fit halves = run_em(members, splits(members, whole, metric, workers)[0],
                      {.structure = mixture.structure, .max_iter = kSplitSteps}, workers);
  const double before = expect(*Density::of(whole), members, true, workers).log_likelihood;
  return {k, k, halves.log_likelihood - before, std::move(halves.mixture)};
}

/// The one component that has the moments of a and b together.
Change merge(const Mixture& mixture, const Density& density, Index a, Index b,
             double total_weight) {
  const double weight = mixture.weights[a] + mixture.weights[b];
  const double p = mixture.weights[a] / weight, q = 1 - p;
  if (!(p > 0 && q > 0)) return {a, b, kNoTarget};
  Mixture both = empty_like(mixture);
  append(both, mixture, a, weight);
  const auto gap = [&](Index j) { return mixture.mean(b)[j] - mixture.mean(a)[j]; };
  for (Index j = 0; j < both.dims; ++j) both.means[j] += q * gap(j);
  for (Index cell = 0; cell < both.cells(); ++cell) {
    const Index j = cell % both.dims, i = both.structure.diagonal() ? j : cell / both.dims;
    both.covariances[cell] =
        p * (both.covariances[cell] + q * gap(i) * gap(j)) + q * mixture.covariance(b)[cell];
  }
  Values factor = both.covariances;
  const double widening = factorize(factor, both.dims).value_or(HUGE_VAL) -
                          p * density.log_determinants[a] - q * density.log_determinants[b];
  const double entropy = -p * std::log(p) - q * std::log(q);
  return {a, b, total_weight * weight * (entropy - widening / 2), std::move(both)};
}

Mixture apply(const Mixture& mixture, const Change& merger, const Change& split) {
  Mixture moved = merger.replacement;
  for (Index half = 0; half < 2; ++half) {
    const double weight = mixture.weights[split.first] * split.replacement.weights[half];
    append(moved, split.replacement, half, weight);
  }
  for (Index k = 0; k < mixture.components(); ++k) {
    if (k == merger.first || k == merger.second || k == split.first) continue;
    append(moved, mixture, k, mixture.weights[k]);
  }
  return moved;
}

}  // namespace

std::vector<Mixture> promising_moves(const Points& points, const Mixture& mixture,
                                     const Mixture& metric, Workers& workers) {
  if (mixture.components() < 3) return {};
  const Density density = *Density::of(mixture, &workers);
  std::vector<Index> labels(points.x.rows);
  score(density, points.x, {.labels = labels}, workers);
  const double total_weight = points.total_weight();
  std::vector<Change> mergers, divisions(mixture.components());
  const double nanoseconds = (100.0 + mixture.cells()) * points.x.rows;
  workers.for_each(mixture.components(), nanoseconds, [&](Index k, int) {
    divisions[k] = split(points, labels, mixture, k, metric, workers);
  });
  keep_best(divisions);
  for (Index k = 0; k < mixture.components(); ++k) {
    for (Index other = 0; other < k; ++other) {
      workers.checkpoint();
      mergers.push_back(merge(mixture, density, other, k, total_weight));
      keep_best(mergers);
    }
  }

  std::vector<Change> moves;
  for (const Change& merger : mergers) {
    for (const Change& division : divisions) {
      const bool apart = division.first != merger.first && division.first != merger.second;
      if (!apart || kOptimism * division.gain + merger.gain <= 0) continue;
      moves.push_back(
          {.gain = division.gain + merger.gain, .replacement = apply(mixture, merger, division)});
    }
  }
  keep_best(moves);
  std::vector<Mixture> starts;
  for (Change& move : moves) starts.push_back(std::move(move.replacement));
  return starts;
}

}  // namespace occamx::mixture
