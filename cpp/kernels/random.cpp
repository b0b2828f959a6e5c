#include "kernels/random.hpp"

#include <array>
#include <cmath>

#include "kernels/stirling.hpp"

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

/// ln(k!) less Stirling's (k + 1/2) ln(k + 1) - (k + 1) + ln(2 pi) / 2.
double stirling_remainder(double k) {
  double shift = 0;
  for (; k < 15; ++k) shift += (k + 1.5) * std::log1p(1 / (k + 1)) - 1;
  return shift + stirling_tail(k + 1);
}

/// ln(k! / m!), without the cancellation of two huge logs.
double log_factorial_ratio(double k, double m) {
  return (k + 0.5) * std::log1p((k - m) / (m + 1)) + (k - m) * (std::log(m + 1) - 1) +
         stirling_remainder(k) - stirling_remainder(m);
}

Index binomial_by_inversion(Random& random, Index trials, double p) {
  const double odds = p / (1 - p);
  double mass = std::exp(trials * std::log1p(-p));
  Index k = 0;
  for (double u = random.uniform(); u > mass && mass > 0 && k < trials; ++k) {
    u -= mass;
    mass *= odds * (trials - k) / (k + 1);
  }
  return k;
}

// Hoermann's transformed rejection (BTRS, 1993), for p <= 1/2 and a mean of at least 10.
Index binomial_by_rejection(Random& random, double n, double p) {
  const double sd = std::sqrt(n * p * (1 - p));
  const double b = 1.15 + 2.53 * sd;
  const double a = -0.0873 + 0.0248 * b + 0.01 * p;
  const double mode = std::floor((n + 1) * p);
  while (true) {
    const double u = random.uniform() - 0.5, v = random.uniform();
    const double edge = 0.5 - std::abs(u);
    const double k = mode + std::floor((2 * a / edge + b) * u + (n * p - mode) + 0.5);
    if (k < 0 || k > n) continue;
    if (edge >= 0.07 && v <= 0.92 - 4.2 / b) return static_cast<Index>(k);
    const double hat = (2.83 + 5.1 / b) * sd / (a / (edge * edge) + b);
    const double log_mass_ratio = (k - mode) * std::log(p / (1 - p)) -
                                  log_factorial_ratio(k, mode) -
                                  log_factorial_ratio(n - k, n - mode);
    if (std::log(v * hat) <= log_mass_ratio) return static_cast<Index>(k);
  }
}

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

Index Random::binomial(Index trials, double p) {
  if (p > 0.5) return trials - binomial(trials, 1 - p);
  return trials * p < 10 ? binomial_by_inversion(*this, trials, p)
                         : binomial_by_rejection(*this, static_cast<double>(trials), p);
}

}  // namespace occamx
