#include "kernels/elementwise.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

namespace occamx {
namespace {

// Whole packets only: Eigen's scalar remainder rounds differently, which would make a value's
// result depend on its position and on the buffer's address.
using Chunk = Eigen::Array<double, 8, 1>;
constexpr std::size_t kChunk = Chunk::SizeAtCompileTime;

template <class Function>
void apply(std::span<double> values, Function function) {
  std::size_t start = 0;
  for (; start + kChunk <= values.size(); start += kChunk) {
    Eigen::Map<Chunk> chunk(values.data() + start);
    chunk = function(chunk);
  }
  if (start == values.size()) return;
  Chunk rest = Chunk::Ones();
  std::copy(values.begin() + start, values.end(), rest.data());
  rest = function(rest);
  std::copy_n(rest.data(), values.size() - start, values.data() + start);
}

}  // namespace

void exp_in_place(std::span<double> values) {
  apply(values, [](const Chunk& x) {
    // Eigen's exp bottoms out at a denormal, which is slow and is not zero.
    constexpr double kFloor = -708;
    Chunk result = x.max(kFloor).exp();
#pragma omp simd
    for (std::size_t i = 0; i < kChunk; ++i) result[i] = x[i] < kFloor ? 0.0 : result[i];
    return result;
  });
}

void log_in_place(std::span<double> values) {
  apply(values, [](const Chunk& x) -> Chunk { return x.log(); });
}

double log_sum_exp(std::span<const double> values) {
  if (values.empty()) return -std::numeric_limits<double>::infinity();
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
