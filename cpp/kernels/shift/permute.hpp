// A permutation test of equal feature means, corrected over columns by Westfall and Young's steps.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/matrix.hpp"
#include "kernels/shift/features.hpp"
#include "kernels/workers.hpp"

namespace occamx::shift {

/// Sums over batches are held in 16 bits.
inline constexpr Index kMaxBatches = 16'000;

struct Design {
  Matrix<const Index> batches;  ///< a column of row numbers for each batch
  Index chosen;                 ///< the first batches, which hold the rows of one table
  Matrix<const Index> pairs;    ///< two columns a row, neither of them constant
  std::uint64_t seed;
};

struct Findings {
  std::span<double> p_values;  ///< for each column, and then for all the pairs together
  std::span<double> by_pair;   ///< the squared z of each pair's product
  std::span<double> largest;   ///< of those, in the real division and then in each random one
};

void permute(std::span<const Column> columns, const Design& design, Findings out, Workers& workers);

}  // namespace occamx::shift
