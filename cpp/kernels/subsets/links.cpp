#include "kernels/subsets/links.hpp"

#include <algorithm>
#include <cmath>

namespace occamx::subsets {
namespace {

constexpr std::size_t kPartners = 3;
constexpr double kLeastCorrelation = 0.5;
constexpr std::size_t kLongestCircuit = 10;
constexpr int kMostColumnsForCircuits = 1000;
constexpr double kCircuitResidual = 0.01;

template <class Item>
void sort_unique(std::vector<Item>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// Rounded, so that the last bits of the data do not decide between equals.
double coarse(double value) { return std::round(value * 1e6); }

/// The terms of the few other columns that correlate most with this one.
std::vector<int> partners_of(int column, Matrix<const double> gram, const Space& space,
                             std::span<const int> owners) {
  std::vector<std::pair<double, int>> ranked;
  for (int other = space.kept(); other < space.columns(); ++other) {
    const double strength = std::abs(gram(column, other));
    if (strength > kLeastCorrelation && owners[other] != owners[column]) {
      ranked.emplace_back(-coarse(strength), owners[other]);
    }
  }
  std::vector<int> partners(std::min(kPartners, ranked.size()));
  std::partial_sort(ranked.begin(), ranked.begin() + partners.size(), ranked.end());
  for (std::size_t i = 0; i < partners.size(); ++i) partners[i] = ranked[i].second;
  return partners;
}

/// The column and a few that nearly reproduce it, by forward selection; or nothing.
std::vector<int> circuit_of(int column, Matrix<const double> gram, int width) {
  std::vector<int> chosen{column};
  std::vector<double> cross(&gram(column, 0), &gram(column, 0) + width), lengths(width, 1);
  std::vector<std::vector<double>> factor;
  while (lengths[column] > kCircuitResidual) {
    int best = -1;
    double most = 0;
    for (int j = 0; j < width; ++j) {
      const double gain = coarse(cross[j] * cross[j] / lengths[j]);
      if (j != column && lengths[j] > 1e-6 && gain > most) best = j, most = gain;
    }
    if (best < 0 || chosen.size() == kLongestCircuit) return {};
    chosen.push_back(best);
    std::vector<double> row(&gram(best, 0), &gram(best, 0) + width);
    for (const std::vector<double>& earlier : factor) {
      const double overlap = earlier[best];
      for (int j = 0; j < width; ++j) row[j] -= overlap * earlier[j];
    }
    const double scale = 1 / std::sqrt(lengths[best]), own = row[column] * scale;
    for (int j = 0; j < width; ++j) {
      row[j] *= scale;
      cross[j] -= own * row[j];
      lengths[j] -= row[j] * row[j];
    }
    factor.push_back(std::move(row));
  }
  return chosen;
}

std::vector<std::vector<int>> find_circuits(Matrix<const double> gram, const Space& space,
                                            std::span<const int> owners) {
  std::vector<std::vector<int>> circuits;
  // With few rows, any column is close to some handful of the others.
  if (space.columns() > kMostColumnsForCircuits ||
      space.max_columns < std::min<int>(space.columns(), 4 * kLongestCircuit)) {
    return circuits;
  }
  for (int column = space.kept(); column < space.columns(); ++column) {
    std::vector<int> terms;
    for (const int j : circuit_of(column, gram, space.columns())) {
      if (owners[j] >= 0) terms.push_back(owners[j]);
    }
    sort_unique(terms);
    if (terms.size() > 2) circuits.push_back(std::move(terms));
  }
  sort_unique(circuits);
  return circuits;
}

}  // namespace

Links find_links(Matrix<const double> gram, const Space& space) {
  const std::vector<int> owners = space.owners();
  Links links{{}, find_circuits(gram, space, owners)};
  const auto link = [&](int term, std::span<const int> others) {
    for (const int other : others) {
      if (other != term) links.pairs.push_back({std::min(term, other), std::max(term, other)});
    }
  };
  for (int column = space.kept(); column < space.columns(); ++column) {
    link(owners[column], partners_of(column, gram, space, owners));
    link(owners[column], space.parents[owners[column]]);
  }
  for (const std::vector<int>& circuit : links.circuits) {
    for (const int term : circuit) link(term, circuit);
  }
  sort_unique(links.pairs);
  return links;
}

}  // namespace occamx::subsets
