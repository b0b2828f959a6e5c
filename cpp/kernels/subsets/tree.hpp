// The binary tree of linear models: each level puts one term in or leaves it out.
//
// A node is the factor of its undecided columns, given those that are in. Four copies of the tree
// are walked at once, one in each lane of a Quad; they differ in two terms, the lane terms.
#pragma once

#include <atomic>
#include <cstring>
#include <vector>

#include "kernels/subsets/average.hpp"
#include "kernels/subsets/fit_table.hpp"
#include "kernels/subsets/triangle.hpp"
#include "kernels/workers.hpp"

namespace occamx::subsets {

/// What every walk over one problem shares.
class Tree {
 public:
  /// There may be up to two lane terms, and they must be plain.
  Tree(Matrix<const double> reduced, const Space& space, const FitTable& table,
       std::vector<int> lane_terms);

  /// Describes the term of a column.
  struct Column {
    double log_odds;
    int term, width;
    bool is_plain;
  };

  struct Bounds {
    Quad all, with_next;
  };

  /// In each lane, the log of an upper bound on the summed weight of a node's models, and of those
  /// that hold its next term, but for the prior odds of the terms that are in. No model below fits
  /// better than the node's largest one, and each further term costs its odds and an Occam factor.
  Bounds log_bounds(Quad least_unexplained, int size, int count, int terms_left) const {
    const Quad coordinates = table.coordinate(least_unexplained);
    const Index cell = table.prior().is_adaptive() ? table.cell(-largest(-coordinates)) : 0;
    const std::vector<double>* growth = growths_.find(cell);
    if (!growth) [[unlikely]]
      growth = log_growth(cell);
    const double* entry = growth->data() + 2 * terms_left * stride_ + count;
    const Quad fit = table.log_ceiling(coordinates, size);
    return {fit + in_lanes(entry), fit + in_lanes(entry + stride_)};
  }

  const Space& space;
  const FitTable& table;
  const std::vector<int> lane_terms;
  std::vector<Column> columns;
  /// Lane i holds lane term j if bit j of i is set; a lane that is not needed is kImpossible.
  Quad lane_log_odds{};
  /// By the number of terms, or of columns, that all lanes share. The second is 0 or kImpossible.
  std::vector<Quad> count_priors, size_limits;
  /// The root decides the kept columns first, and then the lane terms.
  std::vector<int> order;
  std::vector<Quad> root;

 private:
  static Quad in_lanes(const double* by_count) {
    Quad values;
    std::memcpy(&values, by_count, sizeof values);
    return __builtin_shufflevector(values, values, 0, 1, 1, 2);
  }

  [[gnu::cold]] const std::vector<double>* log_growth(Index cell) const;

  int stride_;
  LazyArray<std::vector<double>> growths_;
};

enum class Side : short { kUndecided, kOut, kIn };

/// Decisions from the root, one a term.
using Path = std::vector<Side>;

/// What the walks of one pass share.
struct Pass {
  /// The weight of the best model known, which is the unit of every sum.
  double log_unit;
  /// A branch is skipped if its bound is below this in every lane; kImpossible skips none.
  double log_threshold;
  /// No model lighter than this can be a leader.
  double log_leader;
  Index leaders;
  /// The pass is void once its work exceeds this.
  double work_limit;
  std::atomic<Index> work = 0;
};

struct Harvest {
  Average average;
  double models = 0;
  /// The summed bounds of the skipped branches, in units of the threshold.
  double skipped = 0;
  /// The weight of a model so far above the unit that sums could overflow. It voids the pass.
  double log_better = kImpossible;
};

/// Sums the models below the end of a path.
Harvest walk(const Tree& tree, const Path& path, Pass& pass, Workers& workers);

struct Branch {
  double log_bound;
  int terms_left;
};

/// Describes the node at the end of a path.
Branch probe(const Tree& tree, const Path& path, Pass& pass, Workers& workers);

}  // namespace occamx::subsets
