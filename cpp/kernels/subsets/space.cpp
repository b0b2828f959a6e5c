#include "kernels/subsets/space.hpp"

#include <algorithm>

namespace occamx::subsets {

bool Space::has_heredity() const {
  return std::ranges::any_of(parents, [](const auto& own) { return !own.empty(); });
}

double Space::log_prior(std::span<const int> model) const {
  double total = count_prior(static_cast<int>(model.size()));
  int size = kept();
  for (const int term : model) {
    for (const int parent : parents[term]) {
      if (!std::ranges::binary_search(model, parent)) return kImpossible;
    }
    total += log_odds[term];
    size += width(term);
  }
  return size <= max_columns ? total : kImpossible;
}

void Space::expand(std::span<const int> model, std::vector<int>& out) const {
  out.clear();
  for (int column = 0; column < kept(); ++column) out.push_back(column);
  for (const int term : model) {
    for (int column = starts[term]; column < starts[term + 1]; ++column) out.push_back(column);
  }
}

std::vector<int> Space::owners() const {
  std::vector<int> owner(kept(), -1);
  for (int term = 0; term < terms(); ++term) owner.resize(starts[term + 1], term);
  return owner;
}

double Space::count() const {
  double total = 0, ways = 1;
  for (int size = 0; size <= max_terms(); ++size) {
    total += ways;
    ways = ways * (terms() - size) / (size + 1);
  }
  return total;
}

}  // namespace occamx::subsets
