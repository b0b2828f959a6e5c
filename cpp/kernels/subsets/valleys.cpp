#include "kernels/subsets/valleys.hpp"

#include <algorithm>
#include <cmath>

namespace occamx::subsets {
namespace {

constexpr double kShallow = 0.5;  // a log depth that noise can explain
constexpr double kDeepest = 20;

/// Up to a constant. The flows between neighbouring counts balance, which gives their odds long
/// before the chains have shared their time out rightly. Counts that were not seen lie level.
std::vector<double> log_posterior(std::span<const Flow> flows) {
  std::vector<double> heights(flows.size());
  for (std::size_t count = 1; count < flows.size(); ++count) {
    const Flow &fewer = flows[count - 1], &more = flows[count];
    heights[count] = heights[count - 1];
    if (fewer.up > 0 && more.down > 0) {
      heights[count] += std::log(fewer.up / fewer.updates) - std::log(more.down / more.updates);
    }
  }
  return heights;
}

}  // namespace

std::vector<double> valley_boosts(std::span<const Flow> flows) {
  const std::vector<double> heights = log_posterior(flows);
  std::vector<double> boosts(heights.size()), right_rim = heights;
  for (std::size_t i = heights.size() - 1; i > 0; --i) {
    right_rim[i - 1] = std::max(right_rim[i - 1], right_rim[i]);
  }
  double left_rim = heights[0];
  for (std::size_t i = 0; i < heights.size(); ++i) {
    left_rim = std::max(left_rim, heights[i]);
    const double depth = std::min(left_rim, right_rim[i]) - heights[i];
    boosts[i] = std::exp(std::clamp(depth - kShallow, 0.0, kDeepest));
  }
  return boosts;
}

}  // namespace occamx::subsets
