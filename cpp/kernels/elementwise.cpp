#include "kernels/elementwise.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/logarithm.hpp"
#include "kernels/matrix.hpp"
#include "kernels/simd.hpp"

namespace occamx {
namespace {

using simd::Doubles;
using Bits = simd::Vector<std::uint64_t>;
constexpr std::size_t kLanes = simd::kLanes<double>;

// log 2 in two parts; the first times any exponent is exact.
constexpr double kLog2High = 0x1.62e42feep-1;
constexpr double kLog2Low = 0x1.a39ef35793c76p-33;

// Calls `function` on runs of whole vectors, so that a value's result does not depend on its place.
void in_whole_vectors(std::span<double> values, auto function) {
  const std::size_t whole = values.size() / kLanes * kLanes;
  function(values.first(whole));
  if (whole == values.size()) return;
  double rest[kLanes];
  std::ranges::fill(rest, 1.0);
  std::ranges::copy(values.subspan(whole), rest);
  function(std::span<double>(rest));
  std::copy_n(rest, values.size() - whole, &values[whole]);
}

// exp(n log 2 + r) = 2^n exp(r), with Taylor's series for |r| <= log(2) / 2. It is right to
// a relative 4e-16.
[[gnu::always_inline]] inline Doubles exp(Doubles x) {
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  const Doubles rounded = x * std::numbers::log2e + kRounder, n = rounded - kRounder;
  const Doubles r = x - n * kLog2High - n * kLog2Low, r2 = r * r, r4 = r2 * r2;
  const Doubles low = 1. / 2 + r * (1. / 6) + r2 * (1. / 24 + r * (1. / 120));
  const Doubles middle = 1. / 720 + r * (1. / 5040) + r2 * (1. / 40320 + r * (1. / 362880));
  const Doubles high = 1. / 3628800 + r * (1. / 39916800) + r2 * (1. / 479001600);
  const Doubles series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
  const Doubles half_power = std::bit_cast<Doubles>((std::bit_cast<Bits>(rounded) + 1022) << 52);
  const Doubles result = x > 710 ? simd::broadcast(kInfinity) : (series + series) * half_power;
  return x < -708 ? Doubles{} : result;
}

void exp_of_vectors(std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); i += kLanes) {
    simd::store(&values[i], exp(simd::load(&values[i])));
  }
}

void log_of_vectors(std::span<double> values) {
  constexpr std::size_t kBatch = 16;
  constexpr double kLeastNormal = std::numeric_limits<double>::min();
  Logarithm<Doubles, Bits> logs[kBatch];
  for (std::size_t start = 0; start < values.size(); start += kBatch * kLanes) {
    double* x = &values[start];
    const std::size_t count = std::min(kBatch, (values.size() - start) / kLanes);
    auto all_normal = Doubles{} == 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Doubles vector = simd::load(x + i * kLanes);
      all_normal &= (vector >= kLeastNormal) & (vector < kInfinity);
      logs[i].start(vector);
    }
    if (simd::sum(all_normal) == -static_cast<int>(kLanes)) {
      for (std::size_t i = 0; i < count; ++i) simd::store(x + i * kLanes, logs[i].finish<true>());
      continue;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Doubles result = logs[i].finish<true>();
      for (std::size_t lane = 0; lane < kLanes; ++lane, ++x) {
        *x = *x >= kLeastNormal && *x < kInfinity ? result[lane] : std::log(*x);
      }
    }
  }
}

}  // namespace

void exp_in_place(std::span<double> values) { in_whole_vectors(values, exp_of_vectors); }

void log_in_place(std::span<double> values) { in_whole_vectors(values, log_of_vectors); }

double log_sum_exp(std::span<const double> values) {
  if (values.empty()) return -kInfinity;
  const double peak = *std::ranges::max_element(values);
  if (!std::isfinite(peak)) return peak;
  double total = 0;
  double buffer[256];
  for (std::size_t start = 0; start < values.size(); start += std::size(buffer)) {
    const std::size_t count = std::min(std::size(buffer), values.size() - start);
    for (std::size_t i = 0; i < count; ++i) buffer[i] = values[start + i] - peak;
    exp_in_place({buffer, count});
    for (std::size_t i = 0; i < count; ++i) total += buffer[i];
  }
  return peak + std::log(total);
}

}  // namespace occamx
