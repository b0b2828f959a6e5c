// Records the models that a walk over the tree reaches.
#pragma once

#include <bit>
#include <vector>

#include "kernels/subsets/moments.hpp"
#include "kernels/subsets/tree.hpp"

namespace occamx::subsets {

/// kImpossible in the lanes where a column with this pivot is collinear with those already in.
inline Quad collinearity(Quad pivot) { return pivot > kCollinear ? Quad{} : Quad{} + kImpossible; }

struct Node {
  Remainder<Quad> rest;
  /// The prior odds of the terms that are in; kImpossible in a lane without a valid model.
  Quad log_odds;
  const int* order;
  int columns, terms;  // undecided
  int size, count;     // the columns and terms that are in, in every lane
  int unsorted_levels;
};

/// Stops a walk that its pass can no longer use.
struct Abandoned {};

class Ledger {
 public:
  /// `sides` is where the walk stands, by term.
  Ledger(const Tree& tree, const Pass& pass, const std::vector<Side>& sides);

  /// Weighs all models below a node of plain terms in one batch, so that their long operations
  /// overlap, and adds them to `sums`.
  template <int Columns>
  [[gnu::noinline, gnu::flatten]] void sum_twig(const Node& node, Quad* __restrict sums) {
    constexpr int kModels = 1 << Columns;
    ++twigs_;
    Twig<Columns> twig;
    Quad unexplained[kModels], weights[kModels];
    Quads fits[kModels];
    grow(node.rest, node.order, node.log_odds, twig, unexplained, weights);
    tree_.table.look_up(unexplained, node.size, fits);
    Quad heaviest = Quad{} + kImpossible, valid{}, noise{};
    for (unsigned model = 0; model < kModels; ++model) {
      const int added = std::popcount(model);
      const Quad log_weight = weights[model] + fits[model].rows[FitTable::kLogBayesFactor] +
                              tree_.count_priors[node.count + added] +
                              tree_.size_limits[node.size + added];
      heaviest = log_weight > heaviest ? log_weight : heaviest;
      valid += log_weight > kImpossible ? Quad{} + 1 : Quad{};
      weights[model] = log_weight - log_unit_;
    }
    visited_ += valid;
    if (largest(heaviest) > log_leader_) rank(node, weights);
    exp_in_place(as_doubles(weights));
    for (unsigned model = 0; model < kModels; ++model) {
      const auto& [log_bayes_factor, shrinkage, squared, spread] = fits[model].rows;
      by_count_[node.count + std::popcount(model)] += weights[model];
      noise += weights[model] * tree_.table.noise(unexplained[model], shrinkage, squared, spread);
    }
    noise_ += noise;
    gather(node.order, twig, weights, fits, sums);
  }

  /// Notes that column order[last] is in the models whose sums are `below`, in the given lanes.
  void add_company(const int* order, int last, const Quad* below, Quad lanes = Quad{} + 1) {
    Quad* row = &together_[order[last] * columns_];
    for (int j = 1; j < last; ++j) row[order[j]] += lanes * below[moments::mass(j)];
  }

  /// Tells whether a branch added anything.
  Index twigs() const { return twigs_; }

  /// Adds up the lanes of the root's sums.
  void close(const Quad* sums);

  Harvest harvest;

 private:
  /// The multipliers at all nodes of the last levels. Model i holds order[j] if bit j - 1 is set.
  template <int Columns, bool IsLeaf = Columns == 0>
  struct Twig {
    Quad own[Columns + 1];
    Twig<Columns - 1> out, in;
  };

  template <int Columns>
  struct Twig<Columns, true> {};

  template <int Columns>
  void grow(Remainder<Quad> rest, const int* order, Quad odds, Twig<Columns>& twig,
            Quad* unexplained, Quad* log_odds) const {
    if constexpr (Columns == 0) {
      *unexplained = rest.unexplained;
      *log_odds = odds;
    } else {
      constexpr int kHalf = 1 << (Columns - 1);
      grow(rest.without_next(), order, odds, twig.out, unexplained, log_odds);
      Quad factor[triangle_size(Columns - 1)];
      rest.take_next(Constant<Columns - 1>{}, twig.own, factor);
      odds += tree_.columns[order[Columns]].log_odds + collinearity(twig.own[Columns]);
      grow(Remainder<Quad>::whole(factor), order, odds, twig.in, unexplained + kHalf,
           log_odds + kHalf);
    }
  }

  template <int Columns>
  void gather(const int* order, const Twig<Columns>& twig, const Quad* weights, const Quads* fits,
              Quad* sums) {
    if constexpr (Columns == 0) {
      sums[moments::kSpread] += *weights * fits->rows[FitTable::kSpread];
      sums[moments::product(0, 0)] += *weights * fits->rows[FitTable::kShrinkageSquared];
      sums[moments::mean(0)] += *weights * fits->rows[FitTable::kShrinkage];
      sums[moments::mass(0)] += *weights;
    } else {
      constexpr int kHalf = 1 << (Columns - 1);
      gather(order, twig.out, weights, fits, sums);
      Quad below[moments::size(Columns - 1)], row[Columns];
      repeat(Constant<std::size(below)>{}, [&](int i) { below[i] = -Quad{}; });
      gather(order, twig.in, weights + kHalf, fits + kHalf, below);
      add_company(order, Columns, below);
      moments::fold(Constant<Columns - 1>{}, twig.own, below, row, sums);
    }
  }

  void rank(const Node& node, std::span<const Quad> relative_log_weights);
  std::vector<int> terms_of(const Node& node, std::size_t model, int lane) const;

  const Tree& tree_;
  const std::vector<Side>& sides_;
  int columns_;
  double log_unit_, log_leader_;
  Index twigs_ = 0;
  std::vector<Quad> together_, by_count_;
  Quad visited_{}, noise_{};
};

}  // namespace occamx::subsets
