#include "kernels/bootstrap/blocks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/random.hpp"

namespace occamx::bootstrap {

void Blocks::draw(Index rows, Scheme scheme, Index resample) {
  Random random(scheme.seed, resample);
  if (scheme.block_size == 1) {
    starts.resize(rows);
    for (auto& start : starts) start = random.below(rows);
    squared_lengths = rows;
    return;
  }
  starts.clear();
  ends.clear();
  squared_lengths = 0;
  const double rate = -std::log1p(-1 / scheme.block_size);
  for (Index left = rows; left > 0;) {
    const Index start = random.below(rows);
    const Index length = std::min(left, 1 + static_cast<Index>(random.exponential() / rate));
    starts.push_back(start);
    ends.push_back(start + length < rows ? start + length : start + length - rows);
    squared_lengths += static_cast<double>(length) * length;
    left -= length;
  }
}

void Blocks::sort(Index rows) {
  std::vector<std::uint32_t> places(rows), sorted(rows);
  for (const auto start : starts) ++places[start];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0u);
  for (const auto start : starts) sorted[places[start]++] = start;
  starts = std::move(sorted);
}

}  // namespace occamx::bootstrap
