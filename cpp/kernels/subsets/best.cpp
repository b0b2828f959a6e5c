#include "kernels/subsets/best.hpp"

#include <algorithm>

#include "kernels/subsets/triangle.hpp"

namespace occamx::subsets {
namespace {

constexpr int kLevelsPerSort = 3;
constexpr int kLeastSorted = 12;
constexpr int kSizesWorthSorting = 5;
constexpr double kScoutSlack = 1.3;
constexpr double kRounding = 1e-24;  // fits that differ by less are ties, as exact ones are
constexpr Index kWorkPerCheckpoint = 1 << 20;

/// A node of the tree that decides one term at each level, with its own copy of everything.
struct Task {
  std::vector<double> factor;
  std::vector<int> order, inside;
};

using Rest = Remainder<double>;

class Searcher {
 public:
  /// A branch is cut unless it could beat one of `best` by the factor `slack`.
  Searcher(const Space& space, std::vector<Subset> best, double slack, Workers& workers)
      : space_(space),
        workers_(workers),
        owners_(space.owners()),
        sorter_(owners_),
        slack_(slack),
        best_(std::move(best)),
        to_beat_(best_.size()),
        stack_(space.columns() + 2),
        row_(space.columns() + 2),
        lengths_(space.columns() + 1) {
    for (std::size_t size = 0; size < best_.size(); ++size) set_target(size);
  }

  /// Searches below a node, but leaves the nodes with `deferred_at` columns or fewer as tasks.
  void run(const Task& task, int deferred_at) {
    deferred_at_ = deferred_at;
    inside_ = task.inside;
    visit(Rest::whole(task.factor.data()), task.order.data(),
          static_cast<int>(task.order.size()) - 1, kLevelsPerSort);
  }

  std::vector<Subset>& best() { return best_; }
  std::vector<Task>& deferred() { return deferred_; }

 private:
  struct Buffers {
    std::vector<double> factor, sorted;
    std::vector<int> order;
  };

  int size() const { return static_cast<int>(inside_.size()); }

  void set_target(Index size) { to_beat_[size] = best_[size].unexplained / slack_ - kRounding; }

  /// Offers the columns that are in, with `more` of them.
  void offer(double unexplained, std::span<const int> more) {
    const int total = size() + static_cast<int>(more.size());
    if (total > space_.max_columns || !(unexplained < best_[total].unexplained - kRounding)) return;
    best_[total] = {unexplained, inside_};
    best_[total].columns.insert(best_[total].columns.end(), more.begin(), more.end());
    set_target(total);
  }

  /// The most columns that a better subset below this node could add, or -1 if there is none.
  int room(double least_unexplained, int columns) const {
    int added = std::min(columns, space_.max_columns - size());
    while (added >= 0 && least_unexplained >= to_beat_[size() + added]) --added;
    return added;
  }

  /// Offers the node's smallest subset and all that have one column more, in a single pass.
  void offer_small(const Rest& rest, const int* order, int columns) {
    double* __restrict products = row_.data();
    double* __restrict lengths = lengths_.data();
    double unexplained = rest.unexplained;
    for (int i = 1; i <= columns; ++i) {
      const double* row = rest.row(i);
      const double weight = row[i], with_target = weight * row[-rest.gone];
      for (int j = 1; j < i; ++j) {
        products[j] += with_target * row[j];
        lengths[j] += weight * row[j] * row[j];
      }
      products[i] = with_target;
      lengths[i] = weight;
      unexplained += with_target * row[-rest.gone];
    }
    offer(unexplained, {});
    if (size() == space_.max_columns) return;
    for (int j = 1; j <= columns; ++j) {
      const int* column = order + columns + 1 - j;
      const double gain_needed = unexplained * (1 - 1e-12) - best_[size() + 1].unexplained;
      if (products[j] * products[j] >= gain_needed * lengths[j] && lengths[j] > kCollinear &&
          space_.width(owners_[*column]) == 1) {
        offer(residual(rest, columns, j, products[j] / lengths[j]), {column, 1});
      }
    }
  }

  /// Summed from squares: a difference of two sums would lose a nearly exact fit to rounding.
  static double residual(const Rest& rest, int columns, int position, double slope) {
    double total = rest.unexplained;
    for (int i = 1; i <= columns; ++i) {
      const double* row = rest.row(i);
      const double entry = i < position ? 0 : i == position ? 1 : row[position];
      const double left = row[-rest.gone] - slope * entry;
      total += row[i] * left * left;
    }
    return total;
  }

  /// Leaves terms out one after another, and searches below each with the term in.
  void visit(Rest rest, const int* order, int columns, int unsorted_levels) {
    for (int added; (added = room(rest.unexplained, columns)) >= 0; ++unsorted_levels) {
      count_work(columns);
      if (added <= 1) return offer_small(rest, order, columns);
      if (columns <= deferred_at_) {
        deferred_.push_back(
            {std::vector<double>(triangle_size(columns)), {order, order + columns + 1}, inside_});
        return rest.copy(columns, deferred_.back().factor.data());
      }
      if (columns >= kLeastSorted && unsorted_levels >= kLevelsPerSort &&
          added >= kSizesWorthSorting) {
        Buffers& own = stack_[size()];
        rest.copy(columns, with_room(own.sorted, columns));
        if (order != own.order.data()) own.order.assign(order, order + columns + 1);
        sorter_.sort(columns, own.sorted.data(), own.sorted.data(), own.order.data());
        rest = Rest::whole(own.sorted.data());
        order = own.order.data();
        unsorted_levels = 0;
      }
      const int width = space_.width(owners_[order[columns]]);
      if (width <= added) visit_with(width, rest, order, columns, unsorted_levels + 1);
      for (int i = 0; i < width; ++i, --columns) rest = rest.without_next();
    }
  }

  void visit_with(int width, Rest rest, const int* order, int columns, int unsorted_levels) {
    if (width == 0) return visit(rest, order, columns, unsorted_levels);
    double* factor = with_room(stack_[size() + 1].factor, columns - 1);
    rest.take_next(columns - 1, row_.data(), factor);
    if (row_[columns] <= kCollinear) return;
    inside_.push_back(order[columns]);
    visit_with(width - 1, Rest::whole(factor), order, columns - 1, unsorted_levels);
    inside_.pop_back();
  }

  static double* with_room(std::vector<double>& buffer, int columns) {
    if (std::ssize(buffer) < triangle_size(columns)) buffer.resize(triangle_size(columns));
    return buffer.data();
  }

  void count_work(int columns) {
    if ((work_ += 50 + columns * columns) < kWorkPerCheckpoint) return;
    work_ = 0;
    workers_.checkpoint();
  }

  const Space& space_;
  Workers& workers_;
  std::vector<int> owners_;
  Sorter sorter_;
  double slack_;
  std::vector<Subset> best_;
  std::vector<double> to_beat_;
  std::vector<Buffers> stack_;  // by the number of columns that are in
  std::vector<double> row_, lengths_;
  std::vector<int> inside_;
  std::vector<Task> deferred_;
  int deferred_at_ = 0;
  Index work_ = 0;
};

Task root_task(Matrix<const double> reduced, const Space& space) {
  Task root{{}, {space.columns()}, {}};
  for (int column = space.columns() - 1; column >= 0; --column) root.order.push_back(column);
  root.factor = factor_in_order(reduced, root.order);
  std::vector<double> own(space.columns() + 1), rest(root.factor.size());
  for (int column = 0; column < space.kept(); ++column) {
    Rest::whole(root.factor.data())
        .take_next(space.columns() - column - 1, own.data(), rest.data());
    root.factor.swap(rest);
  }
  root.order.resize(space.columns() - space.kept() + 1);
  space.expand({}, root.inside);
  return root;
}

}  // namespace

std::vector<Subset> best_subsets(Matrix<const double> reduced, const Space& space,
                                 Workers& workers) {
  const Task root = root_task(reduced, space);
  // Tasks share no finds, so that ties fall the same way for any number of threads. A scout that
  // cuts all but the most promising branches gives them good subsets to start from.
  Searcher scout(space, std::vector<Subset>(space.max_columns + 1), kScoutSlack, workers);
  scout.run(root, -1);
  Searcher planner(space, scout.best(), 1, workers);
  const int columns = space.columns() - space.kept();
  const int levels = columns <= 200 ? 8 : 4;  // each task holds a copy of the factor
  planner.run(root, columns - levels);

  const std::vector<Task>& tasks = planner.deferred();
  std::vector<std::vector<Subset>> finds(tasks.size());
  workers.for_each(std::ssize(tasks), space.count(), [&](Index task, int) {
    Searcher searcher(space, planner.best(), 1, workers);
    searcher.run(tasks[task], -1);
    finds[task] = std::move(searcher.best());
  });
  std::vector<Subset> best = std::move(planner.best());
  for (const std::vector<Subset>& found : finds) {
    for (std::size_t size = 0; size < best.size(); ++size) {
      if (found[size].unexplained < best[size].unexplained - kRounding) best[size] = found[size];
    }
  }
  for (Subset& subset : best) std::ranges::sort(subset.columns);
  return best;
}

}  // namespace occamx::subsets
