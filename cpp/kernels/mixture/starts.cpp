#include "kernels/mixture/starts.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense.hpp"

namespace occamx::mixture {
namespace {

constexpr int kLloydSteps = 3;
constexpr int kPowerSteps = 32;
/// Shrinks a metric until posteriors are all or nothing, while exact ties still share a row.
constexpr double kSharpness = 1e-3;
constexpr double kLeastSpread = 1e-30;

void move_to_row(std::span<double> mean, const Points& points, Index row) {
  for (Index j = 0; j < points.x.cols; ++j) mean[j] = points.x(row, j);
}

/// `nearest` holds each row's squared distance from the centres so far.
Index draw_row(const Points& points, const Values& nearest, Seeding seeding, Random& random) {
  const auto odds = [&](Index row) {
    return points.weight(row) * (seeding == Seeding::kUniform ? nearest[row] > 0 : nearest[row]);
  };
  double left = 0;
  for (Index row = 0; row < points.x.rows; ++row) left += odds(row);
  left *= random.uniform();
  Index row = 0;
  while (row + 1 < points.x.rows && (left -= odds(row)) > 0) ++row;
  return row;
}

struct Seeds {
  Values centres;
  double cost = 0;  // the weighted sum of squared distances to the nearest centre
};

/// Greedy k-means++ takes the best of a few rows drawn far from the earlier centres.
Seeds draw_seeds(const Points& points, Mixture probe, Index components, Seeding seeding,
                 Random& random, Workers& workers) {
  const Index rows = points.x.rows;
  const bool greedy = seeding == Seeding::kSpread;
  const int trials = greedy ? 2 + static_cast<int>(std::log(components)) : 1;
  Values nearest(rows, 1.0), trial(rows), best(rows);
  Seeds seeds;
  for (Index k = 0; k < components; ++k) {
    Index best_row = 0;
    for (int attempt = 0; attempt < (k == 0 ? 1 : trials); ++attempt) {
      const Index drawn = draw_row(points, nearest, seeding, random);
      move_to_row(probe.mean(0), points, drawn);
      squared_distances(*Density::of(probe), points.x,
                        Matrix<double>::col_major(trial.data(), rows, 1), workers);
      double cost = 0;
      for (Index row = 0; row < rows; ++row) {
        if (k > 0) trial[row] = std::min(trial[row], nearest[row]);
        cost += points.weight(row) * trial[row];
      }
      // The margin keeps rounding from choosing between rows that tie.
      if (attempt > 0 && cost >= seeds.cost * (1 - 1e-6)) continue;
      seeds.cost = cost;
      best_row = drawn;
      best.swap(trial);
    }
    nearest.swap(best);
    for (Index j = 0; j < points.x.cols; ++j) seeds.centres.push_back(points.x(best_row, j));
  }
  return seeds;
}

/// Ward's method: merges the two groups that add least to the sum of squares, until `count` remain.
Values merge_means(Mixture groups, const Mixture& metric, Index count, Workers& workers) {
  const Index size = groups.components();
  Values& weights = groups.weights;
  std::vector<Index> left(size);
  std::iota(left.begin(), left.end(), 0);
  Values costs(size * size);
  const auto price = [&](Index a, Index b) {
    double squares = 0;
    for (Index j = 0; j < groups.dims; ++j) {
      const double gap = groups.mean(a)[j] - groups.mean(b)[j];
      squares += gap * gap / metric.covariances[j];
    }
    const double product = weights[a] * weights[b];
    costs[a * size + b] = costs[b * size + a] =
        product > 0 ? squares * product / (weights[a] + weights[b]) : 0;
  };
  for (Index a = 0; a < size; ++a) {
    workers.checkpoint();
    for (Index b = 0; b < a; ++b) price(a, b);
  }
  while (std::ssize(left) > count) {
    workers.checkpoint();
    Index kept = left[0], gone = left[1];
    for (const Index a : left) {
      for (const Index b : left) {
        // The margin keeps rounding from choosing between pairs that tie.
        if (a < b && costs[a * size + b] < costs[kept * size + gone] * (1 - 1e-6))
          kept = a, gone = b;
      }
    }
    weights[kept] += weights[gone];
    const double share = weights[gone] > 0 ? weights[gone] / weights[kept] : 0;
    for (Index j = 0; j < groups.dims; ++j) {
      groups.mean(kept)[j] += share * (groups.mean(gone)[j] - groups.mean(kept)[j]);
    }
    std::erase(left, gone);
    for (const Index other : left) price(kept, other);
  }
  Values means;
  for (const Index k : left) std::ranges::copy(groups.mean(k), std::back_inserter(means));
  return means;
}

/// One standard deviation of component k along its longest axis. The power method finds that, or
/// else one that is nearly as long.
Values longest_axis(const Mixture& moments, Index k, const Mixture& metric) {
  const Index dims = moments.dims;
  const std::span<const double> covariance = moments.covariance(k);
  Values axis(dims), dual(dims);
  for (Index j = 0; j < dims; ++j) {
    // The margin keeps rounding from choosing between columns that tie.
    dual[j] = covariance[moments.variance_cell(j)] * (1 - 1e-6 * j / dims) / metric.covariances[j];
  }
  const Index widest = std::ranges::max_element(dual) - dual.begin();
  axis[widest] = std::sqrt(covariance[moments.variance_cell(widest)]);
  for (int step = 0; step < kPowerSteps && !moments.structure.diagonal(); ++step) {
    for (Index j = 0; j < dims; ++j) dual[j] = axis[j] / metric.covariances[j];
    for (Index j = 0; j < dims; ++j) axis[j] = dot(&covariance[j * dims], dual.data(), dims);
    const double variance = dot(axis, dual);
    if (!(variance > 0)) break;
    for (double& entry : axis) entry *= 1 / std::sqrt(variance);
  }
  return axis;
}

}  // namespace

Mixture overall_moments(const Points& points, bool diagonal, Workers& workers) {
  const Index dims = points.x.cols;
  Mixture probe{dims, {1.0}, Values(dims), Values(dims, 1.0), kDiagonal};
  const auto heaviest = std::ranges::max_element(points.weights) - points.weights.begin();
  move_to_row(probe.mean(0), points, heaviest);
  probe.means = expect(*Density::of(probe), points, true, workers).moments.means;
  return expect(*Density::of(probe), points, diagonal, workers).moments;
}

Mixture k_means(const Points& points, const Mixture& metric, Index components, Seeding seeding,
                Random& random, Workers& workers) {
  const Index drawn = components * (seeding == Seeding::kSurplus ? 2 : 1);
  const Seeds seeds = draw_seeds(points, metric, drawn, seeding, random, workers);
  const double spread = seeds.cost / (points.total_weight() * metric.dims);
  const double scale = kSharpness * std::clamp(spread, kLeastSpread, 1.0);
  const auto sharp = [&](const Values& means) {
    const Index count = std::ssize(means) / metric.dims;
    Mixture mixture{metric.dims, Values(count, 1.0 / count), means, Values(), metric.structure};
    for (Index k = 0; k < count; ++k) {
      for (const double value : metric.covariances) mixture.covariances.push_back(scale * value);
    }
    return mixture;
  };
  Mixture start = sharp(seeds.centres);
  if (drawn > components) {
    const Mixture groups = expect(*Density::of(start), points, true, workers).moments;
    start = sharp(merge_means(groups, metric, components, workers));
  }
  for (int step = 0; step < kLloydSteps; ++step) {
    start.means = expect(*Density::of(start, &workers), points, true, workers).moments.means;
  }
  return start;
}

Mixture standard_metric(const Points& points, Workers& workers) {
  Mixture metric = overall_moments(points, true, workers);
  for (double& variance : metric.covariances) {
    if (!std::isnormal(kSharpness * kLeastSpread * variance)) variance = 1;
  }
  return metric;
}

std::vector<Mixture> splits(const Points& points, const Mixture& mixture, const Mixture& metric,
                            Workers& workers) {
  const Mixture moments =
      expect(*Density::of(mixture, &workers), points, mixture.structure.diagonal(), workers)
          .moments;
  std::vector<Mixture> starts(mixture.components(), mixture);
  for (Index k = 0; k < mixture.components(); ++k) {
    workers.checkpoint();
    Mixture& start = starts[k];
    start.weights.push_back(start.weights[k] /= 2);
    const Values axis = longest_axis(moments, k, metric);
    for (Index j = 0; j < start.dims; ++j) {
      start.means.push_back(start.mean(k)[j] + axis[j]);
      start.mean(k)[j] -= axis[j];
    }
    const auto covariance = mixture.covariance(k);
    start.covariances.insert(start.covariances.end(), covariance.begin(), covariance.end());
  }
  return starts;
}

Mixture without_component(Mixture mixture, Index k) {
  const auto erase = [k](Values& values, Index size) {
    values.erase(values.begin() + k * size, values.begin() + (k + 1) * size);
  };
  erase(mixture.weights, 1);
  erase(mixture.means, mixture.dims);
  erase(mixture.covariances, mixture.cells());
  const double rest = std::accumulate(mixture.weights.begin(), mixture.weights.end(), 0.0);
  for (double& weight : mixture.weights) weight /= rest;
  return mixture;
}

Mixture group_moments(const Points& points, std::span<const Index> labels, Index components,
                      bool diagonal, Workers& workers) {
  Mixture groups{.dims = points.x.cols, .structure = diagonal ? kDiagonal : Structure{}};
  Values weights(points.x.rows);
  for (Index k = 0; k < components; ++k) {
    for (Index row = 0; row < points.x.rows; ++row) {
      weights[row] = labels[row] == k ? points.weight(row) : 0;
    }
    const Points members{points.x, weights};
    const Mixture group = overall_moments(members, diagonal, workers);
    groups.weights.push_back(members.total_weight() / points.total_weight());
    std::ranges::copy(group.means, std::back_inserter(groups.means));
    std::ranges::copy(group.covariances, std::back_inserter(groups.covariances));
  }
  return groups;
}

}  // namespace occamx::mixture
