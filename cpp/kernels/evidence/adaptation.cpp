#include "kernels/evidence/adaptation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/elementwise.hpp"
#include "kernels/mixture/symmetric.hpp"

namespace occamx::evidence {
namespace {

using mixture::Density;
using mixture::Points;

constexpr int kEmSteps = 2;  // the start is warm, and the target is about to move again
constexpr Index kMostComponents = 96;
constexpr double kLightestComponent = 1e-7;

Mixture component(const Mixture& fit, Index k) { return pool_components(fit, std::array{k}); }

/// How the components share the points.
struct Shares {
  Shares(const Mixture& fit, const Points& points, Workers& workers)
      : rows(points.x.rows), log_densities(rows), posteriors(rows * fit.components()) {
    const auto table = Matrix<double>::col_major(posteriors.data(), rows, fit.components());
    score(Density::of(fit).value(), points.x, {.log_densities = log_densities, .posteriors = table},
          workers);
    const Values squares = product(points.weights, points.weights);
    for (Index k = 0; k < fit.components(); ++k) {
      masses.push_back(dot(of(k), points.weights));
      sizes.push_back(masses[k] * masses[k] / (dot(of(k), squares) + 1e-300));
    }
  }

  std::span<const double> of(Index k) const {
    return std::span(posteriors).subspan(k * rows, rows);
  }

  Index rows;
  Values log_densities, posteriors;
  Values masses;
  Values sizes;  ///< The effective number of points in each component.
};

/// Pulls a covariance estimated from `size` points towards the shape that it had `before`.
void shrink(Mixture& fit, Index k, std::span<const double> before, double size) {
  const Index dims = fit.dims;
  const std::span<double> covariance = fit.covariance(k);
  Values precision(before.begin(), before.end());
  mixture::invert(precision, dims);
  size = std::max(size, 1.0);
  const double scale = std::max(dot(precision, covariance), 0.0) / dims + 1 / size;
  const double strength = 2.0 * dims + 2;
  const double pull = strength / (strength + size);
  for (Index i = 0; i < dims * dims; ++i) {
    covariance[i] += pull * (scale * before[i] - covariance[i]);
  }
  keep_regular(fit, k);
}

/// A few steps of EM. Components that lose their points are dropped.
void refine(Mixture& fit, const Points& points, Workers& workers) {
  const Mixture before = fit;
  const Values sizes = Shares(fit, points, workers).sizes;
  for (int step = 0; step < kEmSteps; ++step) {
    fit = expect(Density::of(fit).value(), points, false, workers).moments;
    for (Index k = 0; k < fit.components(); ++k) shrink(fit, k, before.covariance(k), sizes[k]);
  }
  Mixture alive{fit.dims};
  for (Index k = 0; k < fit.components(); ++k) {
    if (fit.weights[k] > kLightestComponent) append(alive, component(fit, k));
  }
  fit = std::move(alive);
}

/// The component that shares the most weight with k.
Index partner_of(Index k, const Shares& shares, const Points& points) {
  const Values own = product(shares.of(k), points.weights);
  Index partner = 0;
  double most = -1;
  for (Index j = 0; j < std::ssize(shares.masses); ++j) {
    const double overlap = dot(own, shares.of(j));
    if (j != k && overlap > most) partner = j, most = overlap;
  }
  return partner;
}

/// What the fit's mean log density loses if `merged` replaces the pair.
double merging_loss(const Mixture& merged, std::array<Index, 2> pair, const Shares& shares,
                    const Points& points, Workers& workers) {
  Values ratios(shares.rows);
  const Density density = Density::of(merged).value();
  squared_distances(density, points.x, Matrix<double>::col_major(ratios.data(), shares.rows, 1),
                    workers);
  for (Index i = 0; i < shares.rows; ++i) {
    ratios[i] = std::min(density.log_peaks[0] - 0.5 * ratios[i] - shares.log_densities[i], 300.0);
  }
  exp_in_place(ratios);
  const std::span<const double> first = shares.of(pair[0]), second = shares.of(pair[1]);
  for (Index i = 0; i < shares.rows; ++i) ratios[i] += std::max(1 - first[i] - second[i], 1e-100);
  log_in_place(ratios);
  return -dot(ratios, points.weights);
}

/// Three times Akaike's price for fitting the pair apart, since the points have been fitted many
/// times over. Each is charged by its own effective size, so a
/// light component that is well sampled can stay.
double splitting_price(std::array<Index, 2> pair, const Shares& shares, Index dims) {
  double apart = 0, together = 0, mass = 0;
  for (const Index k : pair) {
    const double point_weight = shares.masses[k] / (shares.sizes[k] + 1);
    apart += point_weight;
    together += shares.masses[k] * point_weight;
    mass += shares.masses[k];
  }
  return 3 * component_size(dims) * (apart - together / mass);
}

void merge_redundant(Mixture& fit, const Points& points, Workers& workers) {
  const Index count = fit.components();
  if (count == 1) return;
  const Shares shares(fit, points, workers);
  std::vector<Index> lightest_first(count);
  std::iota(lightest_first.begin(), lightest_first.end(), 0);
  std::ranges::stable_sort(lightest_first, {}, [&](Index k) { return fit.weights[k]; });
  std::vector<bool> merged(count);
  Mixture result{fit.dims};
  for (const Index k : lightest_first) {
    if (merged[k]) continue;
    const std::array pair{k, partner_of(k, shares, points)};
    // A partner merges once a round, but can also take over the points of much lighter ones.
    if (merged[pair[1]] && fit.weights[k] > 0.25 * fit.weights[pair[1]]) continue;
    const Mixture both = pool_components(fit, pair);
    if (merging_loss(both, pair, shares, points, workers) <
        splitting_price(pair, shares, fit.dims)) {
      if (!merged[pair[1]]) append(result, both);
      merged[k] = merged[pair[1]] = true;
    }
  }
  for (Index k = 0; k < count; ++k) {
    if (!merged[k]) append(result, component(fit, k));
  }
  fit = std::move(result);
}

/// A new component around the point of greatest need. The needs that it serves are cleared.
/// A `lone` scout follows that point even if no other supports it, as it may be a new mode.
Mixture scout(const Mixture& fit, const Points& points, Values& needs, bool lone,
              Workers& workers) {
  const Index rows = points.x.rows, dims = fit.dims;
  const double* seed = &points.x(std::ranges::max_element(needs) - needs.begin(), 0);
  Index parent = 0;
  score(Density::of(fit).value(), Matrix<const double>::row_major(seed, 1, dims),
        {.labels = {&parent, 1}}, workers);
  Mixture start = component(fit, parent);
  start.means.assign(seed, seed + dims);
  const Density around = Density::of(start).value();

  Values distances(rows);
  squared_distances(around, points.x, Matrix<double>::col_major(distances.data(), rows, 1),
                    workers);
  Values sorted = distances;
  const Index neighbours = std::min<Index>(rows - 1, 4 * dims + rows * start.weights[0] * 0.15);
  std::ranges::nth_element(sorted, sorted.begin() + neighbours);
  Values served(rows);
  double mass = 0;
  for (Index i = 0; i < rows; ++i) {
    if (distances[i] > sorted[neighbours]) continue;
    served[i] = std::exchange(needs[i], 0.0);
    mass += points.weights[i];
  }
  if (!lone) served = clipped(served);
  const double total = std::reduce(served.begin(), served.end());
  for (double& need : served) need /= total;
  Mixture born = gaussian_of({points.x, served}, workers);
  shrink(born, 0, start.covariances, effective_size(served));
  born.weights = {mass / 2 + kLightestComponent};
  return born;
}

/// `needs` is each point's part in the second moment of the importance weights.
void add_scouts(Mixture& fit, const Points& points, Values needs, Workers& workers) {
  const bool poor = std::reduce(needs.begin(), needs.end()) > 2;
  const Index affordable = 1 + effective_size(points.weights) / (2 * component_size(fit.dims));
  const Index count = std::min(
      {poor ? 3 + fit.components() / 4 : 1, affordable, kMostComponents - fit.components()});
  Mixture scouts{fit.dims};
  while (scouts.components() < count && std::ranges::max(needs) > 1e-100) {
    append(scouts, scout(fit, points, needs, scouts.components() == 0, workers));
  }
  append(fit, scouts);
}

/// Most of the draws, unless that clearly adds variance. Never none: what a flow is for lies
/// where there are no particles yet.
double flow_share(const Mixture& fit, const Flow& flow, const Particles& particles,
                  const Values& weights, Workers& workers) {
  const auto variance = [&](double share) {
    return dot(weights, particles.shortfalls(weights, Proposal(fit, flow, share), workers));
  };
  return variance(0.75) < 1.3 * variance(0.15) ? 0.75 : 0.15;
}

}  // namespace

Adapted adapt(Mixture& fit, const Particles& particles, const Values& weights,
              const Mixture& extras, Workers& workers) {
  const Values tamed = clipped(weights);
  const Points points{particles.z(), tamed};
  refine(fit, points, workers);
  merge_redundant(fit, points, workers);
  const Index settled = fit.components();
  const std::optional<Flow> flow = Flow::fit(points, workers);
  const double share = flow ? flow_share(fit, *flow, particles, tamed, workers) : 0;

  // Importance sampling suffers only where the proposal is too thin, so the last fit leans there.
  Values shortfalls = particles.shortfalls(weights, Proposal(fit, flow, share), workers);
  add_scouts(fit, points, product(shortfalls, weights), workers);
  const double lean = std::min(1.0, 100.0 / (fit.dims * fit.dims));  // it costs effective points
  for (double& shortfall : shortfalls) shortfall = shortfall > 1 ? std::pow(shortfall, lean) : 1;
  refine(fit, {points.x, clipped(product(shortfalls, weights))}, workers);
  return {Proposal(fit, flow, share, extras), settled};
}

}  // namespace occamx::evidence
