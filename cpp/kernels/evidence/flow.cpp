#include "kernels/evidence/flow.hpp"

#include <algorithm>
#include <ranges>

namespace occamx::evidence {
namespace {

using mixture::Points;
using Ridge = Flow::Ridge;

constexpr std::size_t kMostFunnels = 3;

struct Parabola {
  Ridge ridge;
  double gain;  ///< The share of the child's variance about a line that it explains.
};

/// The least-squares parabola of each coordinate on each other, where it clearly beats a line.
std::vector<Parabola> find_parabolas(const Points& points, Workers& workers) {
  const Index rows = points.x.rows, dims = points.x.cols, width = 2 * dims;
  Values columns = columns_of(points.x);
  columns.resize(rows * width);
  for (Index j = 0; j < dims; ++j) {
    workers.checkpoint();
    const double centre = dot(column_of(points.x, j), points.weights);
    for (Index i = j * rows; i < (j + 1) * rows; ++i) {
      columns[dims * rows + i] = (columns[i] - centre) * (columns[i] - centre);
    }
  }
  const Mixture moments = gaussian_of(
      {Matrix<const double>::col_major(columns.data(), rows, width), points.weights}, workers);
  const auto covariance = Matrix<const double>::row_major(moments.covariances.data(), width, width);
  const double least_gain = 0.1 + 30 / effective_size(points.weights);
  std::vector<Parabola> parabolas;
  for (Index parent = 0; parent < dims; ++parent) {
    const auto slope = [&](Index j) { return covariance(j, parent) / covariance(parent, parent); };
    const auto partial = [&](Index i, Index j) {
      return covariance(i, j) - slope(i) * covariance(j, parent);
    };
    const Index square = dims + parent;
    for (Index child = 0; child < dims; ++child) {
      const double curvature = partial(child, square) / partial(square, square);
      const double gain = curvature * partial(child, square) / partial(child, child);
      if (child == parent || !(gain > least_gain)) continue;
      const double tilt = slope(child) - curvature * slope(square);
      parabolas.push_back({{parent, child, moments.means[parent], tilt, curvature}, gain});
    }
  }
  return parabolas;
}

/// The best parabolas that leave each coordinate one parent at most and close no circle.
std::vector<Ridge> choose_ridges(std::vector<Parabola> parabolas, Index dims) {
  std::ranges::stable_sort(parabolas, std::greater{}, &Parabola::gain);
  std::vector<Index> parents(dims, -1);
  const auto root_and_depth = [&](Index j) {
    Index depth = 0;
    for (; parents[j] >= 0; j = parents[j]) ++depth;
    return std::pair{j, depth};
  };
  std::vector<Ridge> ridges;
  for (const auto& [ridge, gain] : parabolas) {
    if (parents[ridge.child] >= 0 || root_and_depth(ridge.parent).first == ridge.child) continue;
    parents[ridge.child] = ridge.parent;
    ridges.push_back(ridge);
  }
  std::ranges::stable_sort(ridges, {},
                           [&](const Ridge& r) { return root_and_depth(r.child).second; });
  return ridges;
}

void subtract(const Ridge& ridge, const double* parents, std::span<double> children) {
  for (std::size_t row = 0; row < children.size(); ++row) children[row] -= ridge(parents[row]);
}

}  // namespace

std::optional<Flow> Flow::fit(const Points& points, Workers& workers) {
  const Index rows = points.x.rows, dims = points.x.cols;
  if (dims < 2 || effective_size(points.weights) < 5 * dims + 20) return std::nullopt;
  const Values columns = columns_of(points.x);
  const Points own{Matrix<const double>::col_major(columns.data(), rows, dims), points.weights};
  Flow straight, curved;
  const double straight_score = straight.fit_funnels(columns, points.weights, workers);
  curved.ridges_ = choose_ridges(find_parabolas(own, workers), dims);
  for (Ridge& ridge : curved.ridges_) {
    const std::span<const double> parents = column_of(own.x, ridge.parent);
    const std::span<const double> children = column_of(own.x, ridge.child);
    Values residuals(children.begin(), children.end());
    subtract(ridge, parents.data(), residuals);
    ridge.correction = Profile::fit(parents, residuals, points.weights);
  }
  // A funnel's mouth also looks like a ridge, and straightening that would hide the funnel.
  if (!curved.ridges_.empty() &&
      curved.fit_funnels(columns, points.weights, workers) > straight_score) {
    return curved;
  }
  if (straight.funnels_.front().is_linear()) return std::nullopt;
  return straight;
}

double Flow::fit_funnels(Values columns, std::span<const double> weights, Workers& workers) {
  const Index rows = std::ssize(weights), dims = std::ssize(columns) / rows;
  const Points moved{Matrix<const double>::col_major(columns.data(), rows, dims), weights};
  Values logs(rows);
  straighten(columns, logs, workers);
  while (funnels_.size() < kMostFunnels) {
    const std::optional<Funnel> funnel = Funnel::fit(moved, workers);
    if (!funnel && !funnels_.empty()) break;
    funnels_.push_back(funnel ? *funnel : Funnel::linear(moved, workers));
    funnels_.back().straighten(columns, logs, workers);
    if (!funnel) break;
  }
  for (Index j = 0; j < dims; ++j) {
    for (Index row = 0; row < rows; ++row) logs[row] -= moved.x(row, j) * moved.x(row, j) / 2;
  }
  return dot(logs, weights);
}

void Flow::straighten(std::span<double> columns, std::span<double> log_jacobians,
                      Workers& workers) const {
  const Index rows = std::ssize(log_jacobians);
  for (const Ridge& ridge : std::views::reverse(ridges_)) {
    subtract(ridge, &columns[ridge.parent * rows], columns.subspan(ridge.child * rows, rows));
  }
  for (const Funnel& funnel : funnels_) funnel.straighten(columns, log_jacobians, workers);
}

void Flow::bend(std::span<double> point) const {
  for (const Funnel& funnel : std::views::reverse(funnels_)) funnel.bend(point);
  for (const Ridge& ridge : ridges_) point[ridge.child] += ridge(point[ridge.parent]);
}

}  // namespace occamx::evidence
