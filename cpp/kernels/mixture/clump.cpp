#include "kernels/mixture/clump.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "kernels/mixture/density.hpp"

namespace occamx::mixture {
namespace {

constexpr Index kMostRows = 250'000;
/// The first grid has cells of one pooled standard deviation, and each next one is three times
/// finer.
constexpr int kGrids = 6;
constexpr Index kFewestMembers = 8;
/// In log-likelihood, about what the best of all the cells gains by chance.
constexpr double kChanceGain = 10;

struct Clump {
  double gain = kChanceGain;
  double share = 0;
  Values centre = {}, sides = {};
};

/// Counts the rows in the cells of grids, against what a mixture expects there.
class Grids {
 public:
  Grids(const Points& points, const Mixture& mixture, Workers& workers)
      : points_(points), mixture_(mixture), workers_(workers), log_densities_(points.x.rows) {
    score(*Density::of(mixture, &workers), points.x, {.log_densities = log_densities_}, workers);
    for (Index row = 0; row < points.x.rows; row += ceil_div(points.x.rows, kMostRows)) {
      if (points.weight(row) > 0) cells_.emplace_back(0, row);
      total_weight_ += points.weight(row);
    }
  }

  /// Replaces `best` if a cell with these sides gains more. False if no cell is crowded.
  bool scan(const Values& sides, Clump& best) {
    double log_volume = 0;
    for (const double side : sides) log_volume += std::log(side);
    for (auto& [cell, row] : cells_) cell = hash_cell(row, sides);
    std::ranges::sort(cells_);
    bool crowded = false;
    for (auto first = cells_.begin(), last = first; first != cells_.end(); first = last) {
      while (last != cells_.end() && last->first == first->first) ++last;
      if (last - first < kFewestMembers) continue;
      crowded = true;
      double seen = 0, log_density = 0;
      for (const auto& [cell, row] : std::span(first, last)) {
        seen += points_.weight(row);
        log_density += points_.weight(row) * log_densities_[row];
      }
      const double log_excess = std::log(seen / total_weight_) - log_volume - log_density / seen;
      const double gain = seen * (log_excess + std::expm1(-log_excess));  // Poisson's
      if (log_excess <= 0 || gain <= best.gain || tied({first, last})) continue;
      best = {gain, -std::expm1(-log_excess) * seen / total_weight_, centre({first, last}), sides};
    }
    return crowded;
  }

 private:
  using Member = std::pair<std::uint64_t, Index>;  // a cell and a row

  std::uint64_t hash_cell(Index row, const Values& sides) const {
    workers_.checkpoint();
    std::uint64_t hash = 0;
    for (Index j = 0; j < mixture_.dims; ++j) {
      // Adding a half centres a cell on the first mean.
      const double position = std::floor((points_.x(row, j) - mixture_.means[j]) / sides[j] + 0.5);
      hash = (hash ^ (hash >> 32) ^ std::bit_cast<std::uint64_t>(position)) * 0x9E3779B97F4A7C15;
    }
    return hash;
  }

  /// Whether some column has one value throughout: a heap, on which a component would collapse.
  bool tied(std::span<const Member> members) const {
    for (Index j = 0; j < mixture_.dims; ++j) {
      const auto value = [&](const Member& member) { return points_.x(member.second, j); };
      if (std::ranges::adjacent_find(members, std::not_equal_to{}, value) == members.end()) {
        return true;
      }
    }
    return false;
  }

  Values centre(std::span<const Member> members) const {
    Values mean(mixture_.dims);
    for (const auto& [cell, row] : members) {
      for (Index j = 0; j < mixture_.dims; ++j) mean[j] += points_.x(row, j) / members.size();
    }
    return mean;
  }

  const Points& points_;
  const Mixture& mixture_;
  Workers& workers_;
  Values log_densities_;
  std::vector<Member> cells_;
  double total_weight_ = 0;
};

}  // namespace

std::optional<Mixture> with_clump(const Points& points, Mixture mixture, Workers& workers) {
  const Values pooled = mixture.pooled_covariance();
  Values sides(mixture.dims);
  for (Index j = 0; j < mixture.dims; ++j) sides[j] = std::sqrt(pooled[mixture.variance_cell(j)]);
  Grids grids(points, mixture, workers);
  Clump best;
  for (int grid = 0; grid < kGrids && grids.scan(sides, best); ++grid) {
    for (double& side : sides) side /= 3;
  }
  if (best.centre.empty()) return {};

  for (double& weight : mixture.weights) weight *= 1 - best.share;
  mixture.weights.push_back(best.share);
  mixture.means.insert(mixture.means.end(), best.centre.begin(), best.centre.end());
  mixture.covariances.resize(mixture.components() * mixture.cells());
  const std::span<double> covariance = mixture.covariance(mixture.components() - 1);
  for (Index j = 0; j < mixture.dims; ++j) {
    covariance[mixture.variance_cell(j)] = best.sides[j] * best.sides[j] / 4;
  }
  mixture.structure = mixture.structure.diagonal() ? kDiagonal : Structure{};
  return mixture;
}

}  // namespace occamx::mixture
