#include "kernels/pac/chance.hpp"

#include <algorithm>
#include <bit>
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

/// out = exp(log_factor) (1 - rates)^rounds.
void chances_of(std::span<const double> rates, double rounds, double log_factor,
                std::span<double> out) {
  if (rounds == 0) {
    std::ranges::fill(out, std::exp(log_factor));
  } else if (rounds < 256 && log_factor == 0) {  // so few squarings lose no more than logs do
    const auto power = static_cast<unsigned>(rounds);
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = 1 - rates[i];
    for (unsigned bit = std::bit_floor(power) / 2; bit > 0; bit /= 2) {
      const double used = (power & bit) != 0;
      for (std::size_t i = 0; i < out.size(); ++i) out[i] *= out[i] * (1 - used * rates[i]);
    }
  } else {
    scaled_log_complement(rates, rounds, out);
    for (double& value : out) value += log_factor;
    exp_in_place(out);
  }
}

/// Sums what `write_terms` makes of each chunk of the rates.
template <class Write>
double sum_over(std::span<const double> errors, Workers& workers, Write write_terms) {
  const Index size = std::ssize(errors);
  std::vector<double> sums(ceil_div(size, kBlock));
  workers.for_each(std::ssize(sums), 1.5 * size, [&](Index block, int) {
    double buffer[kChunk], sum = 0;
    for (Index i = block * kBlock; i < std::min(size, (block + 1) * kBlock); i += kChunk) {
      const auto rates = errors.subspan(i, std::min(kChunk, size - i));
      const std::span terms(buffer, rates.size());
      Index invalid = 0;
      for (const double rate : rates) invalid += !((rate >= 0) & (rate <= 1));
      write_terms(rates, terms);
      sum += invalid ? kNaN : std::reduce(terms.begin(), terms.end());
    }
    sums[block] = sum;
  });
  return std::reduce(sums.begin(), sums.end());
}

}  // namespace

double expected_survivors(std::span<const double> errors, double log_copies, double rounds,
                          Workers& workers) {
  return sum_over(errors, workers,
                  [=](auto rates, auto out) { chances_of(rates, rounds, log_copies, out); });
}

// P(none) = exp(-hazard), and a hypothesis that survives with chance s adds -ln(1 - s) to that.
double survival_probability(std::span<const double> errors, double log_copies, double rounds,
                            Workers& workers) {
  const double copies = std::exp(log_copies);
  const auto hazards = [=](std::span<const double> rates, std::span<double> out) {
    double buffer[kChunk];
    const std::span chances(buffer, rates.size());
    chances_of(rates, rounds, 0, chances);
    // A tiny chance is its own hazard, and may underflow before it is multiplied by the copies.
    if (log_copies > 0 && std::ranges::max(chances) < 1e-17) {
      return chances_of(rates, rounds, log_copies, out);
    }
    scaled_log_complement(chances, -copies, out);
  };
  return -std::expm1(-sum_over(errors, workers, hazards));
}

}  // namespace occamx::pac
