#include "kernels/curves/basis.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace occamx::curves {
namespace {

constexpr Index kRowsPerHeat = 2048;

/// Up to `count` of the points, with the largest value that each one's polynomial took.
struct Picks {
  std::vector<double> points, peaks;
};

Picks leja_points(std::span<const double> x, Index count) {
  std::vector<double> term(x.size(), 1.0);
  Picks picks{{std::ranges::min(x)}, {1.0}};
  for (double scale = 1; std::ssize(picks.points) < count;) {
    const double node = picks.points.back();
    double peak = 0;
#pragma omp simd reduction(max : peak)
    for (std::size_t i = 0; i < x.size(); ++i) {
      term[i] = term[i] * scale * std::abs(x[i] - node);
      peak = peak > term[i] ? peak : term[i];
    }
    scale = 1 / peak;
    if (!std::isnormal(scale)) break;
    picks.points.push_back(x[std::ranges::find(term, peak) - term.begin()]);
    picks.peaks.push_back(peak);
  }
  return picks;
}

}  // namespace

void Basis::evaluate(std::span<const double> x, double* out, Index stride) const {
  const Index rows = std::ssize(x);
  const auto term = [&](Index k) { return out + k * stride; };
  std::fill_n(out, rows, 1.0);
  if (period == 0) {
    for (Index k = 0; k + 1 < size; ++k) {
      const double node = nodes[k], scale = scales[k];
      for (Index i = 0; i < rows; ++i) term(k + 1)[i] = term(k)[i] * ((x[i] - node) * scale);
    }
    return;
  }
  if (size == 1) return;
  const double *cosine = term(1), *sine = term(2);
  const double origin = std::fmod(nodes[0], period);
  for (Index i = 0; i < rows; ++i) {
    // The remainder is exact, so timestamps keep their phase.
    const double angle = 2 * std::numbers::pi * ((std::fmod(x[i], period) - origin) / period);
    const double real = std::cos(angle), imaginary = std::sin(angle);
    term(1)[i] = real;
    if (size > 2) term(2)[i] = imaginary;
  }
  for (Index k = 3; k < size; ++k) {
    const double* partner = term(k % 2 ? k - 1 : k - 3);  // the other term of the harmonic below
    const double sign = k % 2 ? -1 : 1;
#pragma omp simd
    for (Index i = 0; i < rows; ++i) {
      term(k)[i] = term(k - 2)[i] * cosine[i] + sign * partner[i] * sine[i];
    }
  }
}

void Basis::nest(std::span<const double> coefficients, std::span<const double> x,
                 double* __restrict out) const {
  constexpr Index kStrip = 512;  // stays in the cache
  for (Index first = 0; first < std::ssize(x); first += kStrip) {
    const Index end = std::min(first + kStrip, std::ssize(x));
    std::fill(out + first, out + end, coefficients[size - 1]);
    for (Index k = size - 2; k >= 0; --k) {
      const double node = nodes[k], scale = scales[k], coefficient = coefficients[k];
      for (Index i = first; i < end; ++i) out[i] = out[i] * ((x[i] - node) * scale) + coefficient;
    }
  }
}

Nodes choose_nodes(std::span<const double> x, Index degree, Workers& workers) {
  // A tournament: heats that fit in the cache, then the same contest among their winners.
  const Index heat = std::max(kRowsPerHeat, 8 * (degree + 1));
  if (std::ssize(x) <= heat) {
    const auto [points, peaks] = leja_points(x, degree + 1);
    Nodes chosen{{points.begin(), points.end() - 1}, {}};
    for (std::size_t k = 1; k < peaks.size(); ++k) chosen.scales.push_back(1 / peaks[k]);
    return chosen;
  }
  std::vector<std::vector<double>> winners(ceil_div(std::ssize(x), heat));
  workers.for_each(std::ssize(winners), 0.5 * x.size() * degree, [&](Index block, int) {
    const auto rest = x.subspan(block * heat);
    winners[block] = leja_points(rest.first(std::min(heat, Index(rest.size()))), degree + 1).points;
  });
  std::vector<double> finalists;
  for (const auto& points : winners)
    finalists.insert(finalists.end(), points.begin(), points.end());
  return choose_nodes(finalists, degree, workers);
}

}  // namespace occamx::curves
