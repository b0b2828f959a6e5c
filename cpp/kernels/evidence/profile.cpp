#include "kernels/evidence/profile.hpp"

#include <algorithm>

#include "kernels/mixture/symmetric.hpp"

namespace occamx::evidence {
namespace {

/// The piece that holds `x`, and how far along it `x` is.
std::pair<Index, double> locate(const Profile& profile, double x) {
  constexpr double kLast = Profile::kKnots - 1;
  const double place = std::clamp((x - profile.start) / profile.spacing, -kLast / 2, 1.5 * kLast);
  const Index piece = std::clamp(place, 0.0, kLast - 1);
  return {piece, place - piece};
}

}  // namespace

Profile Profile::fit(std::span<const double> x, std::span<const double> y,
                     std::span<const double> weights) {
  const Spread spread = spread_of(x, weights);
  Profile profile{spread.mean - 2.5 * spread.sd, 5 * spread.sd / (kKnots - 1)};
  Values normal(kKnots * kKnots), right(kKnots);
  const auto add = [&](Index first, std::initializer_list<double> row, double value,
                       double weight) {
    for (Index a = 0; a < std::ssize(row); ++a) {
      right[first + a] += weight * row.begin()[a] * value;
      for (Index b = 0; b < std::ssize(row); ++b) {
        normal[(first + a) * kKnots + first + b] += weight * row.begin()[a] * row.begin()[b];
      }
    }
  };
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto [piece, along] = locate(profile, x[i]);
    add(piece, {1 - along, along}, y[i], weights[i]);
  }
  const double penalty = 4 / effective_size(weights);
  for (Index knot = 0; knot + 2 < kKnots; ++knot) add(knot, {1, -2, 1}, 0, penalty);
  if (!mixture::invert(normal, kKnots)) return profile;
  for (Index knot = 0; knot < kKnots; ++knot) {
    profile.heights[knot] = dot(std::span(normal).subspan(knot * kKnots, kKnots), right);
  }
  return profile;
}

double Profile::operator()(double x) const {
  const auto [piece, along] = locate(*this, x);
  return heights[piece] + along * (heights[piece + 1] - heights[piece]);
}

}  // namespace occamx::evidence
