#include "kernels/pac/chance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/elementwise.hpp"

namespace occamx::pac {
namespace {

constexpr Index kChunk = 512, kBlock = 64 * kChunk;

/// out = scale ln(1 - x), as exact as log1p: it adds back what rounding 1 - x lost.
void scaled_log_complement(std::span<const double> x, double scale, std::span<double> out) {
  for (std::size_t i = 0; i < x.size(); ++i) out[i] = 1 - x[i];
  log_in_place(out);
  for (std::size_t i = 0; i < x.size(); ++i) {
    // The loss is zero from x = 1/2 up, so 1 + x can stand for 1 / (1 - x).
    const double lost = (1 - (1 - x[i])) - x[i];
    out[i] = scale * (out[i] + lost * (1 + x[i]));
  }
}

/// Sums the terms that `transform` makes, in place, of each chunk's log chances of survival.
template <class Transform>
double sum_over(std::span<const double> errors, double rounds, Workers& workers,
                Transform transform) {
  const Index size = std::ssize(errors);
  std::vector<double> sums(ceil_div(size, kBlock));
  workers.for_each(std::ssize(sums), 3.0 * size, [&](Index block, int) {
    double buffer[kChunk], sum = 0;
    for (Index i = block * kBlock; i < std::min(size, (block + 1) * kBlock); i += kChunk) {
      const auto rates = errors.subspan(i, std::min(kChunk, size - i));
      const std::span terms(buffer, rates.size());
      Index invalid = 0;
      for (const double rate : rates) invalid += !((rate >= 0) & (rate <= 1));
      if (rounds > 0) {
        scaled_log_complement(rates, rounds, terms);
      } else {
        std::ranges::fill(terms, 0.0);
      }
      transform(terms);
      sum += invalid ? kNaN : std::reduce(terms.begin(), terms.end());
    }
    sums[block] = sum;
  });
  return std::reduce(sums.begin(), sums.end());
}

void exp_of_sum(std::span<double> logs, double log_factor) {
  for (double& value : logs) value += log_factor;
  exp_in_place(logs);
}

}  // namespace

double expected_survivors(std::span<const double> errors, double log_copies, double rounds,
                          Workers& workers) {
  return sum_over(errors, rounds, workers, [=](auto logs) { exp_of_sum(logs, log_copies); });
}

// P(none) = exp(-hazard), and a hypothesis that survives with chance s adds -ln(1 - s) to that.
double survival_probability(std::span<const double> errors, double log_copies, double rounds,
                            Workers& workers) {
  const double copies = std::exp(log_copies);
  const auto hazards = [=](std::span<double> logs) {
    // A tiny chance is its own hazard, and may underflow before it is multiplied by the copies.
    const bool tiny = std::ranges::none_of(logs, [](double value) { return value > -40; });
    if (tiny) return exp_of_sum(logs, log_copies);
    double chances[kChunk];
    exp_in_place(logs);
    std::ranges::copy(logs, chances);
    scaled_log_complement({chances, logs.size()}, -copies, logs);
  };
  return -std::expm1(-sum_over(errors, rounds, workers, hazards));
}

}  // namespace occamx::pac
