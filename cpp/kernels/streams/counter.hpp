// Running counts of ones, a vector of tosses at a time.
#pragma once

#include <array>
#include <bit>

#include "kernels/simd.hpp"

namespace occamx::streams {

/// Looks up the counts within each few tosses in a table, so that no lane waits for its neighbour.
template <class Number>
class Counter {
 public:
  using Vector = simd::Vector<Number>;
  static constexpr int kLanes = simd::kLanes<Number>;

  /// The state after each of kLanes tosses.
  struct Step {
    Vector ones, trials, toss;
  };

  Counter(Number ones, Number trials)
      : ones_(simd::broadcast(ones)), trials_(trials + simd::load(kTable[kPatterns - 1].ones)) {}

  Number ones() const { return ones_[0]; }

  /// Takes the next tosses from the low kLanes bits.
  Step next(std::uint64_t bits) {
    const Pattern& pattern = kTable[bits % kPatterns];
    const Step step{ones_ + simd::load(pattern.ones), trials_, simd::load(pattern.toss)};
    ones_ += simd::load(pattern.total);
    trials_ += kLanes;
    return step;
  }

 private:
  static constexpr unsigned kPatterns = 1 << kLanes;

  struct alignas(4 * simd::kBytes) Pattern {
    Number ones[kLanes], total[kLanes], toss[kLanes];
  };

  static constexpr auto kTable = [] {
    std::array<Pattern, kPatterns> table{};
    for (unsigned bits = 0; bits < kPatterns; ++bits) {
      for (int lane = 0; lane < kLanes; ++lane) {
        table[bits].ones[lane] = std::popcount(bits % (2u << lane));
        table[bits].total[lane] = std::popcount(bits);
        table[bits].toss[lane] = bits >> lane & 1;
      }
    }
    return table;
  }();

  Vector ones_, trials_;
};

}  // namespace occamx::streams
