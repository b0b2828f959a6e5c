#include "kernels/counts/simplex.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/matrix.hpp"

namespace occamx::counts {
namespace {

constexpr int kMaxMoves = 1000;

Point along(const Point& from, const Point& to, double fraction) {
  Point point;
  for (int i = 0; i < 3; ++i) point[i] = from[i] + fraction * (to[i] - from[i]);
  return point;
}

bool has_shrunk(const std::vector<Summit>& simplex, const Point& steps, double tolerance) {
  const Point& best = simplex[0].point;
  return std::ranges::all_of(simplex, [&](const Summit& vertex) {
    for (std::size_t i = 0; i + 1 < simplex.size(); ++i) {
      const double resolution = tolerance * steps[i] + 4e-16 * std::abs(best[i]);
      if (std::abs(vertex.point[i] - best[i]) > resolution) return false;
    }
    return true;
  });
}

}  // namespace

Summit climb(const std::function<double(const Point&)>& height, int dimensions, const Point& start,
             const Point& steps, double tolerance) {
  const auto at = [&](const Point& point) {
    return Summit{point, std::fmax(height(point), -kInfinity)};
  };
  std::vector<Summit> simplex{at(start)};
  for (int i = 0; i < dimensions; ++i) {
    Point point = start;
    point[i] += steps[i];
    simplex.push_back(at(point));
  }

  for (int move = 0;; ++move) {
    std::ranges::sort(simplex, std::greater{}, &Summit::height);
    Summit& best = simplex.front();
    Summit& worst = simplex.back();
    best.converged = has_shrunk(simplex, steps, tolerance);
    if (best.converged || move == kMaxMoves) return best;

    Point centre = best.point;
    for (int i = 1; i < dimensions; ++i) centre = along(centre, simplex[i].point, 1.0 / (i + 1));
    const Summit reflected = at(along(centre, worst.point, -1));
    if (reflected.height > best.height) {
      const Summit expanded = at(along(centre, worst.point, -2));
      worst = expanded.height > reflected.height ? expanded : reflected;
    } else if (reflected.height > simplex[dimensions - 1].height) {
      worst = reflected;
    } else {
      const Summit nearer = reflected.height > worst.height ? reflected : worst;
      const Summit contracted = at(along(centre, nearer.point, 0.5));
      if (contracted.height > nearer.height) {
        worst = contracted;
        continue;
      }
      for (int i = 1; i <= dimensions; ++i) {
        simplex[i] = at(along(best.point, simplex[i].point, 0.5));
      }
    }
  }
}

}  // namespace occamx::counts
