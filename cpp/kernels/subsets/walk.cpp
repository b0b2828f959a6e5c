#include <algorithm>

#include "kernels/simd.hpp"
#include "kernels/subsets/ledger.hpp"

namespace occamx::subsets {
namespace {

constexpr int kTwig = 3;  // the last levels, which are summed whole
constexpr int kMostUnrolled = 9;
constexpr int kLevelsPerSort = 3;
constexpr int kLeastSorted = 12;
constexpr double kLogBoundWorthSorting = 10;  // above the threshold
constexpr Index kWorkPerCheckpoint = 1 << 20;

using Rest = Remainder<Quad>;

class Walk {
 public:
  Walk(const Tree& tree, const Path& path, Pass& pass, Workers& workers, bool probing)
      : tree_(tree),
        space_(tree.space),
        path_(path),
        pass_(pass),
        workers_(workers),
        probing_(probing),
        has_heredity_(space_.has_heredity()),
        terms_after_path_(space_.terms() - tree.lane_terms.size() - path.size()),
        log_threshold_(pass.log_threshold),
        sides_(space_.terms(), Side::kUndecided),
        ledger_(tree, pass, sides_),
        sorter_(space_.owners()),
        levels_(space_.columns() + 1),
        scratch_(space_.columns() + 2),
        place_of_(space_.columns() + 1) {
    for (int columns = 0; columns <= space_.columns(); ++columns) {
      levels_[columns].factor.resize(triangle_size(columns));
      levels_[columns].own.resize(columns + 1);
      levels_[columns].sums.resize(moments::size(columns));
    }
  }

  Harvest sum() {
    try {
      descend_from_root();
      count_work();
      ledger_.close(levels_.back().sums.data());
      ledger_.harvest.skipped = simd::sum(skipped_);
    } catch (const Abandoned&) {
      pass_.work += work_;
    }
    return std::move(ledger_.harvest);
  }

  Branch describe() {
    descend_from_root();
    return probed_;
  }

 private:
  /// The buffers of the nodes with one number of undecided columns.
  struct Level {
    std::vector<Quad> factor, own, sums, sorted_factor, sorted_sums;
    std::vector<int> order, places;
  };

  /// Passes the kept columns and the lane terms. In a lane where a column is out, multipliers of
  /// zero and an infinite pivot fold in nothing.
  void descend_from_root() {
    const int all = space_.columns(), lanes = static_cast<int>(tree_.lane_terms.size());
    const int columns = all - space_.kept() - lanes;
    Node node{Rest::whole(tree_.root.data()),
              tree_.lane_log_odds,
              tree_.order.data(),
              columns,
              space_.terms() - lanes,
              space_.kept(),
              0,
              kLevelsPerSort};
    std::vector<Quad> inside(all + 1, Quad{} + 1), without(triangle_size(all));
    for (int i = all; i > columns; --i) {
      Quad *own = levels_[i].own.data(), *factor = levels_[i - 1].factor.data();
      take(i, node.rest);
      if (const int bit = i - columns - 1; bit < lanes) {
        for (int lane = 0; lane < 4; ++lane) inside[i][lane] = lane >> bit & 1;
        node.log_odds += inside[i] > 0 ? collinearity(own[i]) : Quad{};
        node.rest.without_next().copy(i - 1, without.data());
        for (Index j = 0; j < triangle_size(i - 1); ++j) {
          factor[j] = inside[i] > 0 ? factor[j] : without[j];
        }
        for (int j = 0; j < i; ++j) own[j] *= inside[i];
        own[i] /= inside[i];
      }
      node.rest = Rest::whole(factor);
    }
    visit(node, levels_[columns].sums.data());
    for (int i = columns + 1; i <= all; ++i) {
      ledger_.add_company(tree_.order.data(), i, levels_[i - 1].sums.data(), inside[i]);
      fold(i, levels_[i].sums.data());
      levels_[i].sums[moments::mass(i)] *= inside[i];
    }
  }

  /// Of the node, or of one below it that has left terms out.
  Tree::Bounds log_bounds(const Node& node, Quad least_unexplained, int terms) const {
    const Quad* limits = &tree_.size_limits[node.size];
    const Tree::Bounds bounds =
        log_threshold_ == kImpossible
            ? Tree::Bounds{tree_.count_priors[node.count], tree_.count_priors[node.count + 1]}
            : tree_.log_bounds(least_unexplained, node.size, node.count, terms);
    return {node.log_odds + limits[0] + bounds.all, node.log_odds + limits[1] + bounds.with_next};
  }

  /// Says whether a branch is too light to visit, and if so counts its bound as skipped.
  bool skips(Quad bound) {
    const double top = largest(bound);
    if (top > log_threshold_) return false;
    if (top > kImpossible) skipped_ += exp_ceiling(bound - log_threshold_);
    return true;
  }

  void count_work() {
    if ((pass_.work += std::exchange(work_, 0)) > pass_.work_limit) throw Abandoned{};
    workers_.checkpoint();
  }

  /// Uses up `node`.
  void visit(Node& node, Quad* sums) {
    if (work_ > kWorkPerCheckpoint && !probing_) count_work();
    const int* const order = node.order;
    const int columns = node.columns;
    leave_out_in_turn(node, sums);
    if (!has_heredity_) return;
    for (int i = 1; i <= columns; ++i) sides_[tree_.columns[order[i]].term] = Side::kUndecided;
  }

  /// Leaves terms out one after another, and sums the models below each with the term in.
  void leave_out_in_turn(Node& node, Quad* sums) {
    Tree::Bounds bounds = log_bounds(node, node.rest.unexplained, node.terms);
    while (true) {
      work_ += 20;
      const bool is_free = node.terms <= terms_after_path_;
      if (probing_ && is_free) {
        probed_ = {largest(bounds.all), node.terms};
        return;
      }
      if (is_free && skips(bounds.all)) return;
      if (node.columns == 0) return sum_twig<0>(node, sums);
      if (is_worth_sorting(node, bounds.all)) return sort_and_visit(node, bounds.all, sums);

      const Tree::Column& next = tree_.columns[node.order[node.columns]];
      const Quad with_next = bounds.with_next + next.log_odds;
      // Starting on the next bound now hides its latency behind the unpredictable branch below.
      Rest without = node.rest.without_next();
      for (int i = 1; i < next.width; ++i) without = without.without_next();
      bounds = log_bounds(node, without.unexplained, node.terms - 1);
      if (allows(node, next.term, Side::kIn) && !(is_free && skips(with_next))) {
        if (node.columns <= kTwig && is_free && sum_if_plain(node, sums)) return;
        visit_with(next, node, sums);
      }
      if (!allows(node, next.term, Side::kOut)) return;
      sides_[next.term] = Side::kOut;
      node.rest.gone = without.gone;
      node.rest.unexplained = without.unexplained;
      node.columns -= next.width;
      --node.terms;
      ++node.unsorted_levels;
    }
  }

  void visit_with(const Tree::Column& next, const Node& node, Quad* sums) {
    const int columns = node.columns - next.width;
    work_ += 40 + next.width * node.columns * (node.columns + 4);
    Quad log_odds = node.log_odds + next.log_odds;
    for (int i = node.columns; i > columns; --i) {
      i == node.columns ? take(i, node.rest) : take(i, Rest::whole(levels_[i].factor.data()));
      log_odds += collinearity(levels_[i].own[i]);
    }
    Node in{{levels_[columns].factor.data(), 0, node.rest.unexplained},
            log_odds,
            node.order,
            columns,
            node.terms - 1,
            node.size + next.width,
            node.count + 1,
            node.unsorted_levels + 1};
    sides_[next.term] = Side::kIn;
    const Index twigs_before = ledger_.twigs();
    visit(in, levels_[columns].sums.data());
    sides_[next.term] = Side::kUndecided;
    if (ledger_.twigs() == twigs_before) return;
    for (int i = columns + 1; i <= node.columns; ++i) {
      ledger_.add_company(node.order, i, levels_[i - 1].sums.data());
      fold(i, i < node.columns ? levels_[i].sums.data() : sums);
    }
  }

  bool allows(const Node& node, int term, Side side) const {
    const int from_end = node.terms - terms_after_path_;
    if (from_end > 0 && path_[path_.size() - from_end] != side) return false;
    if (!has_heredity_) return true;
    const Side opposite = side == Side::kIn ? Side::kOut : Side::kIn;
    return std::ranges::none_of((side == Side::kIn ? space_.parents : space_.children)[term],
                                [&](int relative) { return sides_[relative] == opposite; });
  }

  bool is_worth_sorting(const Node& node, Quad bound) const {
    return node.columns >= kLeastSorted && node.unsorted_levels >= kLevelsPerSort &&
           log_threshold_ > kImpossible && largest(bound) > log_threshold_ + kLogBoundWorthSorting;
  }

  /// The heaviest lane decides the order for all four.
  [[gnu::noinline]] void sort_and_visit(Node& node, Quad bound, Quad* sums) {
    const int columns = node.columns;
    work_ += columns * columns * (6 + columns / 8);
    Level& level = levels_[columns];
    level.sorted_factor.resize(triangle_size(columns));
    level.sorted_sums.resize(moments::size(columns));
    level.order.assign(node.order, node.order + columns + 1);
    node.rest.copy(columns, level.sorted_factor.data());
    int lane = 0;
    while (bound[lane] < largest(bound)) ++lane;
    guide_.resize(triangle_size(columns));
    for (std::size_t i = 0; i < guide_.size(); ++i) guide_[i] = level.sorted_factor[i][lane];
    sorter_.sort(columns, guide_.data(), level.sorted_factor.data(), level.order.data());

    level.places.resize(columns + 1);
    for (int i = 0; i <= columns; ++i) place_of_[node.order[i]] = i;
    for (int i = 0; i <= columns; ++i) level.places[i] = place_of_[level.order[i]];
    node.rest = Rest::whole(level.sorted_factor.data());
    node.order = level.order.data();
    node.unsorted_levels = 0;
    const Index twigs_before = ledger_.twigs();
    visit(node, level.sorted_sums.data());
    if (ledger_.twigs() == twigs_before) return;
    moments::unsort(columns, level.places.data(), level.sorted_sums.data(), sums);
  }

  /// Calls `action` with a Constant, and a row for registers, where the count is small.
  template <int Least = kTwig, class Action>
  void with_count(int count, Action action) {
    if constexpr (Least > kMostUnrolled) {
      action(count, scratch_.data());
    } else if (Quad row[Least + 2]; count == Least) {
      action(Constant<Least>{}, row);
    } else {
      with_count<Least + 1>(count, action);
    }
  }

  /// Puts the next of `columns` columns in, which fills their `own` and the next level's factor.
  [[gnu::noinline, gnu::flatten]] void take(int columns, const Rest& rest) {
    Quad *own = levels_[columns].own.data(), *factor = levels_[columns - 1].factor.data();
    with_count(columns - 1, [&](auto others, Quad* row) {
      Rest{rest.factor, rest.gone, rest.unexplained}.take_next(others, row, factor);
      repeat(others, [&](int i) { own[i] = row[i]; });
      own[others] = row[others];
      own[others + 1] = row[others + 1];
    });
  }

  [[gnu::noinline, gnu::flatten]] void fold(int columns, Quad* sums) {
    Quad *own = levels_[columns].own.data(), *below = levels_[columns - 1].sums.data();
    with_count(columns - 1,
               [&](auto others, Quad* row) { moments::fold(others, own, below, row, sums); });
  }

  template <int Columns = kTwig>
  bool sum_if_plain(const Node& node, Quad* sums) {
    if constexpr (Columns > 1) {
      if (node.columns < Columns) return sum_if_plain<Columns - 1>(node, sums);
    }
    for (int i = 1; i <= Columns; ++i) {
      if (!tree_.columns[node.order[i]].is_plain) return false;
    }
    sum_twig<Columns>(node, sums);
    return true;
  }

  template <int Columns>
  void sum_twig(const Node& node, Quad* sums) {
    work_ += 20 + (30 << Columns);
    ledger_.sum_twig<Columns>(node, sums);
  }

  const Tree& tree_;
  const Space& space_;
  const Path& path_;
  Pass& pass_;
  Workers& workers_;
  const bool probing_, has_heredity_;
  const int terms_after_path_;
  const double log_threshold_;
  std::vector<Side> sides_;
  Ledger ledger_;
  Sorter sorter_;
  std::vector<Level> levels_;
  std::vector<Quad> scratch_;
  std::vector<double> guide_;
  std::vector<int> place_of_;
  Branch probed_{kImpossible, 0};
  Index work_ = 0;
  Quad skipped_{};
};

}  // namespace

Harvest walk(const Tree& tree, const Path& path, Pass& pass, Workers& workers) {
  return Walk(tree, path, pass, workers, false).sum();
}

Branch probe(const Tree& tree, const Path& path, Pass& pass, Workers& workers) {
  return Walk(tree, path, pass, workers, true).describe();
}

}  // namespace occamx::subsets
