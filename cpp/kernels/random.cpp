#include "kernels/random.hpp"

#include <array>
#include <cmath>

namespace occamx {
namespace {

/// The SplitMix64 finaliser: a bijection that spreads every input bit over the output.
std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

double bell(double x) { return std::exp(-0.5 * x * x); }

// Marsaglia and Tsang's ziggurat: 256 layers of equal area cover half of the bell curve.
constexpr int kLayers = 256;
constexpr double kTailStart = 3.6541528853610088;
constexpr double kLayerArea = 0.004928673233974658;

const std::array<double, kLayers + 1> kLayerWidth = [] {
  std::array<double, kLayers + 1> width{kLayerArea / bell(kTailStart), kTailStart};
  for (int i = 2; i < kLayers; ++i) {
    width[i] = std::sqrt(-2 * std::log(kLayerArea / width[i - 1] + bell(width[i - 1])));
  }
  return width;
}();

}  // namespace

Random::Random(std::uint64_t seed, std::uint64_t stream) {
  constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
  std::uint64_t counter = scramble(scramble(seed + kGolden) ^ stream);
  for (std::uint64_t& word : state_) word = scramble(counter += kGolden);
}

double Random::normal() {
  while (true) {
    const std::uint64_t word = bits();
    const int layer = word % kLayers;
    const double x = (static_cast<std::int64_t>(word) >> 11) * 0x1p-52 * kLayerWidth[layer];
    if (std::abs(x) < kLayerWidth[layer + 1]) return x;
    if (layer == 0) {
      double excess;
      do excess = exponential() / kTailStart;
      while (2 * exponential() < excess * excess);
      return std::copysign(kTailStart + excess, x);
    }
    const double height =
        std::lerp(bell(kLayerWidth[layer]), bell(kLayerWidth[layer + 1]), uniform());
    if (height < bell(x)) return x;
  }
}

double Random::exponential() { return -std::log(uniform()); }

// Marsaglia and Tsang (2000): a cubed normal, accepted by a squeeze or by the exact test.
double Random::gamma(double shape) {
  if (shape < 1) {
    const double boosted = gamma(shape + 1);
    return boosted * std::exp(-exponential() / shape);
  }
  const double mode = shape - 1.0 / 3;
  const double spread = 1 / std::sqrt(9 * mode);
  while (true) {
    const double z = normal();
    const double root = 1 + spread * z;
    if (root <= 0) continue;
    const double cube = root * root * root;
    const double u = uniform();
    if (u < 1 - 0.0331 * z * z * z * z ||
        std::log(u) < 0.5 * z * z + mode * (1 - cube + std::log(cube))) {
      return mode * cube;
    }
  }
}

}  // namespace occamx
