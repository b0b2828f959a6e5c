// Which threshold proves the tolerance is not known in advance. Passes over the tree lower it step
// by step, each several times the work of the last, until the trend says where to aim the final
// one.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/subsets/chain.hpp"
#include "kernels/subsets/linear_fitter.hpp"
#include "kernels/subsets/methods.hpp"
#include "kernels/subsets/tree.hpp"

namespace occamx::subsets {
namespace {

constexpr double kWorkPerTask = 4e6;
constexpr double kMostTasks = 256;
constexpr double kSmallWork = 2e5;      // passes below this show no trend worth following
constexpr double kGrowth = 6;           // of the work, from one pass to the next
constexpr double kFinalGrowth = 16;     // at most, for a pass that aims at the tolerance
constexpr double kShareToJudge = 0.04;  // of the reach; once it is spent, forecasts are believed
constexpr double kLeastTrial = 1.4e9, kLeastReach = 2e10;
constexpr double kLeastTelling = 4e7;  // the work of a pass from which success can be forecast
constexpr double kDistant = 20;        // times the last pass
constexpr double kUsefulBound = 0.5;
constexpr double kAim = 0.9;           // the share of the tolerance, or of the budget left
constexpr double kWorkExponent = 0.4;  // the work of a branch, as a power of its bound

struct Start {
  std::vector<int> model, lane_terms;
};

/// Finds a good model by stepwise search from both ends. The lanes go to the terms that it is least
/// sure of, because lanes of like weight need the same branches.
Start find_start(const Family& family, const Space& space, Workers& workers) {
  Chain forward(family, space, Random(0, 0), workers),
      backward(family, space, Random(0, 1), workers);
  forward.climb();
  backward.scatter(space.terms());
  backward.climb();
  Chain& best = backward.log_weight() > forward.log_weight() + 1e-6 ? backward : forward;
  std::vector<std::pair<double, int>> certainty;
  for (int term = 0; term < space.terms(); ++term) {
    if (space.is_plain(term)) certainty.emplace_back(std::abs(best.log_ratio({&term, 1})), term);
  }
  std::ranges::sort(certainty);
  Start start{best.model(), {}};
  for (std::size_t i = 0; i < std::min<std::size_t>(certainty.size(), 2); ++i) {
    start.lane_terms.push_back(certainty[i].second);
  }
  return start;
}

/// By rotations, as the tree will find it: the Gram matrix cannot resolve a nearly exact fit.
double log_weight(Matrix<const double> reduced, const Space& space, const FitTable& table,
                  std::span<const int> model) {
  std::vector<int> order;
  space.expand(model, order);
  const int size = static_cast<int>(order.size());
  order.insert(order.begin(), space.columns());
  return space.log_prior(model) + table.log_bayes_factor(factor_in_order(reduced, order)[0], size);
}

/// Roughly the work of visiting every model. A limit on size leaves more nodes for each model, and
/// it takes five plain terms to fill the lanes and the twigs.
double work_for_all(const Space& space) {
  int plain = 0;
  for (int term = 0; term < space.terms(); ++term) plain += space.is_plain(term);
  const double reach = space.terms() / std::max(2.0 * space.max_terms(), 1.0);
  return space.count() * (plain < 5 ? 100 : 12) * std::max(std::pow(reach, 3), 1.0);
}

/// A finished pass.
struct Step {
  double log_threshold, work;
  /// The logs of the bound on the weight that was skipped, and of the weight that is known.
  double log_skipped, log_found;
};

class Search {
 public:
  Search(const Tree& tree, double log_unit, Index leaders, Workers& workers)
      : tree_(tree), workers_(workers), leaders_(leaders), log_unit_(log_unit) {}

  double spent() const { return spent_; }
  double log_unit() const { return log_unit_; }
  std::optional<Outcome>& outcome() { return outcome_; }

  double log_root_bound() {
    Pass pass{log_unit_, log_unit_, kInfinity, leaders_, kInfinity};
    return probe(tree_, {}, pass, workers_).log_bound;
  }

  /// Gives nothing if the pass ran over its limit.
  std::optional<Step> run(double log_threshold, double expected_work, double work_limit) {
    while (true) {
      Pass pass{log_unit_, log_threshold, log_leader_, leaders_, work_limit};
      const std::vector<Path> tasks = plan(pass, expected_work);
      std::vector<std::optional<Harvest>> harvests(tasks.size());
      workers_.for_each(std::ssize(tasks), expected_work, [&](Index task, int) {
        if (pass.work <= work_limit) harvests[task] = walk(tree_, tasks[task], pass, workers_);
        workers_.report((spent_ + pass.work) / (spent_ + std::max(expected_work, 1.0 * pass.work)));
      });
      // Whether the work exceeds the limit is the same for any number of threads; by how much is
      // not.
      spent_ += std::min<double>(pass.work, work_limit);
      if (pass.work > work_limit) return std::nullopt;
      work_limit -= pass.work;
      for (const auto& harvest : harvests) log_unit_ = std::max(log_unit_, harvest->log_better);
      if (log_unit_ == pass.log_unit) return combine(pass, harvests);
    }
  }

 private:
  /// Splits the tree into branches of like work, largest first.
  std::vector<Path> plan(Pass& pass, double expected_work) const {
    std::vector<std::pair<double, Path>> branches{{kInfinity, {}}};
    const auto add = [&](Path path, Side side) {
      path.push_back(side);
      const Branch branch = probe(tree_, path, pass, workers_);
      if (branch.log_bound == kImpossible) return;
      const double log_work = std::min(branch.terms_left * std::numbers::ln2,
                                       kWorkExponent * (branch.log_bound - pass.log_threshold));
      branches.emplace_back(branch.terms_left > 4 ? log_work : kImpossible, std::move(path));
      std::ranges::push_heap(branches);
    };
    // Setting up a walk takes time cubic in the columns.
    const double task_work = std::max(kWorkPerTask, 50 * std::pow(tree_.space.columns(), 3));
    const int splits = std::min(expected_work / task_work, kMostTasks);
    for (int split = 0; split < splits && branches.front().first > 0; ++split) {
      std::ranges::pop_heap(branches);
      const Path path = std::move(branches.back().second);
      branches.pop_back();
      add(path, Side::kIn);
      add(path, Side::kOut);
      workers_.checkpoint();
    }
    std::ranges::sort(branches, std::greater());
    std::vector<Path> tasks;
    for (auto& branch : branches) tasks.push_back(std::move(branch.second));
    return tasks;
  }

  Step combine(const Pass& pass, std::vector<std::optional<Harvest>>& harvests) {
    Outcome total{Average(tree_.space, leaders_)};
    double skipped = 0;
    for (auto& harvest : harvests) {
      total.average.add(std::move(harvest->average));
      total.models += harvest->models;
      skipped += harvest->skipped;
    }
    const double mass = total.average.mass;
    const double log_skipped = std::log(skipped) + pass.log_threshold;
    const Step step{pass.log_threshold, 1.0 * pass.work, log_skipped,
                    log_unit_ + std::log(std::max(mass, 1.0))};
    if (mass > 0) {
      total.log_total = log_unit_ + std::log(mass);
      total.skipped = 1 / (1 + std::exp(total.log_total - log_skipped));
      log_unit_ = std::max(log_unit_, total.average.leaders.sorted().front().log_weight);
      log_leader_ = total.average.leaders.threshold() - 1e-6 * (1 + std::abs(log_unit_));
      outcome_ = std::move(total);
    }
    return step;
  }

  const Tree& tree_;
  Workers& workers_;
  Index leaders_;
  double log_unit_, log_leader_ = kImpossible, spent_ = 0;
  std::optional<Outcome> outcome_;
};

/// How the work and the bound answer to lowering the log threshold, from two passes.
class Trend {
 public:
  Trend(const Step& before, const Step& last)
      : last_(last),
        span_(before.log_threshold - last.log_threshold),
        work_slope_(std::max(std::log((last.work + 1) / (before.work + 1)) / span_, 1e-9)),
        excess_slope_(std::max((before.log_skipped - last.log_skipped) / span_, 0.05)) {}

  double span() const { return span_; }
  double growth() const { return std::exp(work_slope_ * span_); }
  double work_after(double drop) const { return (last_.work + 1) * std::exp(work_slope_ * drop); }
  double drop_for_work(double work) const {
    return std::log(work / (last_.work + 1)) / work_slope_;
  }
  double drop_for_excess(double excess) const {
    return (last_.log_skipped - last_.log_found - std::log(excess)) / excess_slope_;
  }

 private:
  Step last_;
  double span_, work_slope_, excess_slope_;
};

/// Lowers the threshold pass by pass, and leaves the last finished one in the search.
class Deepening {
 public:
  Deepening(Search& search, double full_work, const SearchSettings& settings)
      : search_(search), settings_(settings), full_work_(full_work) {
    const double log_root = search.log_root_bound();
    last_ = {log_root + 1, 0, log_root, search.log_unit()};
  }

  /// Runs a pass, and says whether another should follow.
  bool advance() {
    const bool is_full = drop_ == kInfinity;
    const double limit = is_full ? left() : std::min(left(), 10 * std::max(expected_, kSmallWork));
    const std::optional<Step> step = search_.run(last_.log_threshold - drop_, expected_, limit);
    if (!step) {
      drop_ /= 2;
      expected_ = 2 * std::max(expected_, kSmallWork);
      return left() > 1;
    }
    if (search_.outcome() && search_.outcome()->skipped <= settings_.tolerance) return false;
    return plan(Trend(std::exchange(last_, *step), *step));
  }

 private:
  /// A refusal should come at once, so a search gets past a short trial only on a forecast of
  /// success. After that it has the whole budget.
  bool is_on_trial() const {
    const std::optional<Outcome>& outcome = search_.outcome();
    const bool is_useful = outcome && outcome->skipped <= kUsefulBound;
    return !is_useful && search_.spent() < trial_ + 1 && full_work_ >= kAim * settings_.budget;
  }

  bool is_doubted() const { return is_on_trial() && !is_promising_; }
  double left() const { return (is_doubted() ? trial_ : settings_.budget) - search_.spent(); }

  bool plan(const Trend& trend) {
    const double to_goal = std::max(trend.drop_for_excess(kAim * settings_.tolerance), 0.1);
    const double forecast =
        trend.work_after(settings_.all_or_nothing ? to_goal : trend.drop_for_excess(1));
    // A distant goal whose forecast grows almost as fast as the passes do is never reached.
    const double rise = forecast / std::exchange(forecast_, forecast);
    const bool recedes = forecast > kDistant * last_.work && rise > std::pow(trend.growth(), 0.7);
    is_promising_ = forecast <= reach_ && last_.work >= kLeastTelling && !recedes;
    // The pass that decides a trial must not run over, and tells nothing new unless it is larger.
    if (is_doubted() && left() < 3 * last_.work) return false;
    const double to_budget = trend.drop_for_work((is_doubted() ? 0.5 : kAim) * left());
    if (full_work_ < kAim * left()) {
      if (trend.work_after(to_goal) > full_work_ / 2 && search_.spent() > full_work_ / 30) {
        drop_ = kInfinity;
        expected_ = full_work_;
        return true;
      }
    } else if (!(to_budget > 0.1) || is_out_of_reach(forecast)) {
      return false;
    }
    drop_ = std::min(to_goal, to_budget);
    const double work = trend.work_after(drop_);
    if (work > kFinalGrowth * last_.work || last_.work < kSmallWork) {
      // Stay well short of the final pass, whose work this one would otherwise double.
      const double modest = std::clamp(work / 12, 2 * last_.work, kGrowth * last_.work);
      drop_ = std::min(trend.drop_for_work(std::max(modest, kSmallWork)), 2 * trend.span());
    }
    expected_ = trend.work_after(drop_);
    return true;
  }

  /// Early forecasts can run high, so they must exceed the budget by far to end the search.
  bool is_out_of_reach(double forecast) const {
    const double budget = is_on_trial() ? reach_ : settings_.budget;
    const double share = search_.spent() / reach_, slack = std::max(kShareToJudge / share, 1.0);
    return share > 1e-3 && forecast > kAim * (budget - search_.spent()) * slack;
  }

  Search& search_;
  const SearchSettings& settings_;
  double full_work_;
  /// The most work that a forecast on trial may ask for: one can also be several times too low.
  double reach_ = std::min(settings_.budget, std::max(settings_.budget / 20, kLeastReach));
  double trial_ = std::min(settings_.budget, std::max(kShareToJudge* reach_, kLeastTrial));
  double forecast_ = kInfinity;
  bool is_promising_ = false;
  Step last_{};
  double drop_ = 4, expected_ = 0;  // for the next pass
};

void estimate_leaders(const Family& family, const Space& space, Leaders& leaders,
                      Workers& workers) {
  const auto fitter = family.fitter(workers);
  Estimate estimate;
  for (RankedModel& model : leaders.sorted()) {
    space.expand(model.terms, model.columns);
    model.mean.assign(model.columns.size(), 0);
    if (fitter->score(model.columns) == kImpossible) continue;
    fitter->estimate(estimate);
    model.mean = estimate.mean;
  }
}

}  // namespace

std::optional<Outcome> search(Matrix<const double> reduced, Matrix<const double> gram,
                              const SlopePrior& prior, double least_unexplained, const Space& space,
                              const SearchSettings& settings, Workers& workers) {
  const double full_work = work_for_all(space);
  if (settings.tolerance == 0 && full_work > settings.budget) return std::nullopt;
  const auto table = std::make_shared<FitTable>(prior, space.columns(), least_unexplained);
  const auto family = linear_family(gram, table);
  const Start start = find_start(*family, space, workers);
  const Tree tree(reduced, space, *table, start.lane_terms);
  Search search(tree, log_weight(reduced, space, *table, start.model), settings.leaders, workers);

  // A tight tolerance leaves too little to skip in a small tree.
  if (settings.tolerance == 0 || (settings.tolerance < 1e-6 && full_work < 1e7)) {
    search.run(kImpossible, full_work, kInfinity);
  } else {
    for (Deepening deepening(search, full_work, settings); deepening.advance();) continue;
  }
  std::optional<Outcome>& outcome = search.outcome();
  const double worst = std::max(settings.all_or_nothing ? 0 : kUsefulBound, settings.tolerance);
  if (!outcome || outcome->skipped > worst) return std::nullopt;
  outcome->converged = outcome->skipped <= settings.tolerance;
  estimate_leaders(*family, space, outcome->average.leaders, workers);
  return std::move(outcome);
}

}  // namespace occamx::subsets
