#include "kernels/mixture/search.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "kernels/mixture/clump.hpp"
#include "kernels/mixture/starts.hpp"

namespace occamx::mixture {
namespace {

using enum Sharing;

// Rounds in which candidates start from each other's fits.
constexpr int kRoundsForAll = 2;
constexpr int kRoundsOnSample = 6;
constexpr int kRoundsOnAllRows = 2;
constexpr int kFinishingRounds = 2;  // the best can still collapse, and leave room for another

// A candidate could win if it is among the leaders, or within the window and not too far down.
constexpr Index kLeaders = 3;
constexpr Index kMostContenders = 12;
constexpr double kWindow = 30;

constexpr Index kDonors = 4;
constexpr double kFinishingPatience = 200;
/// In log-likelihood: a smaller gain is the same optimum again, and no news for the neighbours.
constexpr double kNews = 0.5;

/// Up to this many distinct rows, optima abound and passes are cheap, so every move is tried.
constexpr Index kFewRows = 500;
/// So few leave little choice of a pair to merge and a third to split, so every move is tried.
constexpr Index kFewComponents = 3;
/// With fewer, plain k-means seldom misplaces a component, and moves are cheap.
constexpr Index kManyColumns = 8;
/// Merging a surplus of seeds takes time in the cube of their number.
constexpr Index kMostMerged = 100;
/// Ambiguity a row, below which the clusters stand apart and further starts seldom do better.
constexpr double kClearCut = 0.02;

/// The plainest name for the same model, so that equal models get equal fits.
Structure simplify(Structure structure, Index components) {
  if (components > 1) return structure;
  for (Sharing* part : {&structure.volume, &structure.shape, &structure.orientation}) {
    if (*part == kVariable) *part = kEqual;
  }
  return structure;
}

/// A candidate and the best that is known of it.
struct Entry {
  Structure structure;
  Index components;
  Random random;
  Fit fit = {};
  Mixture runner_up = {};  // another optimum, in case finishing makes the fit collapse
  Index random_starts = 0;
  int improved_in = 0;   // the round of its last real gain
  int contended_in = 0;  // the last round in which it could win
  bool finished = false;

  bool sound() const { return fit.status != Status::kSingular; }
  bool heeds(const Entry& other) const {
    return other.sound() && (other.structure.scale_free() || !structure.scale_free());
  }
};

Entry make_entry(const Candidate& candidate, std::uint64_t seed) {
  const Structure structure = simplify(candidate.structure, candidate.components);
  const Index stream = candidate.components << 24 | Index(structure.volume) << 16 |
                       Index(structure.shape) << 8 | Index(structure.orientation);
  return {structure, candidate.components, Random(seed, stream)};
}

class Search {
 public:
  Search(std::vector<Entry>& entries, Fitter& fitter, const SearchOptions& options,
         Workers& workers)
      : entries_(entries), fitter_(fitter), options_(options), workers_(workers) {}

  void run() {
    if (entries_.size() == 1 && fitter_.points().x.rows > kFewRows) {
      explore_alone();
    } else {
      explore_together();
    }
    repeat(kFinishingRounds, [&](Entry& entry) { finish(entry); });
  }

 private:
  void explore_together() {
    repeat(1, [&](Entry& entry) { try_random_starts(entry, 1); });
    repeat(kRoundsForAll, [&](Entry& e) { could_win(e) ? contend(e) : follow(e); });
    repeat(kRoundsOnSample - kRoundsForAll, [&](Entry& e) {
      if (could_win(e)) contend(e);
    });
    if (!fitter_.sample_is_complete()) {
      fitter_.use_all_rows();
      repeat(1, [&](Entry& entry) { refit(entry); });
      add_clumps();
      repeat(kRoundsOnAllRows, [&](Entry& e) {
        if (could_win(e)) contend(e);
      });
    }
  }

  void explore_alone() {
    repeat(1, [&](Entry& entry) {
      try_careful_start(entry);
      if (!entry.sound()) try_random_starts(entry, 1);
      follow_promising_moves(entry);
    });
    repeat(1, [&](Entry& entry) {
      if (entry.components == 1) return;
      if (entry.sound() && entry.fit.ambiguity < kClearCut * fitter_.total_weight()) return;
      try_random_starts(entry, options_.n_init);
      if (entry.sound() && entry.components <= kFewComponents) try_moving_a_component(entry);
      if (entry.improved_in == round_) follow_promising_moves(entry);
    });
    if (fitter_.sample_is_complete()) return;
    fitter_.use_all_rows();
    repeat(1, [&](Entry& entry) {
      if (entry.sound()) entry.fit = fitter_.finish(entry.structure, entry.fit.mixture);
      entry.finished = entry.sound();
      if (!entry.finished) refit(entry);
    });
  }

  /// Gives the best fit a component for each small cluster that it hides. A scale-free fit leads,
  /// because every entry may heed it.
  void add_clumps() {
    const auto standing = [&](const Entry& entry) {
      return std::tuple(!entry.sound(), !entry.structure.scale_free(), criterion(entry));
    };
    for (Index tried = 0;;) {
      const Entry& best = *std::ranges::min_element(entries_, {}, standing);
      if (!best.sound() || best.components <= std::exchange(tried, best.components)) return;
      const auto could_hold = [&](const Entry& entry) {
        return entry.components == tried + 1 && entry.structure.volume == kVariable;
      };
      if (std::ranges::none_of(entries_, could_hold)) return;
      const std::optional<Mixture> start = with_clump(fitter_.points(), best.fit.mixture, workers_);
      if (!start) return;
      repeat(1, [&](Entry& entry) {
        if (could_hold(entry)) try_start(entry, *start);
      });
    }
  }

  /// In a round, each entry sees the others as they were before it, whatever the threads do.
  void repeat(int rounds, const std::function<void(Entry&)>& work) {
    const Index count = std::ssize(entries_);
    for (; rounds > 0; --rounds) {
      ranked_ = entries_;
      std::ranges::stable_sort(ranked_, {}, [&](const Entry& entry) { return criterion(entry); });
      ++round_;
      const auto visit = [&](Index done, int) {
        workers_.report(progress(static_cast<double>(done) / count));
        work(entries_[count - 1 - done]);  // the last are usually the largest
      };
      // A lone entry leaves the threads to its passes over the rows.
      if (count == 1) {
        visit(0, 0);
      } else {
        workers_.for_each(count, 100.0 * count * fitter_.points().x.rows, visit);
      }
    }
  }

  double progress(double of_round) const {
    const int on_all_rows = fitter_.sample_is_complete() ? 0 : 1 + kRoundsOnAllRows;
    const int rounds = 1 + kRoundsOnSample + on_all_rows + kFinishingRounds;
    return std::min(1.0, (round_ - 1 + of_round) / rounds);
  }

  double criterion(const Entry& entry) const {
    const Index parameters = entry.structure.parameters(entry.components, fitter_.points().x.cols);
    return parameters * std::log(fitter_.total_weight()) -
           2 * (entry.fit.log_likelihood - options_.icl * entry.fit.ambiguity);
  }

  /// The best that the entry heeds, or else itself.
  const Entry& leader(const Entry& entry) const {
    const auto best =
        std::ranges::find_if(ranked_, [&](auto& other) { return entry.heeds(other); });
    return best == ranked_.end() ? entry : *best;
  }

  /// The same structure with `extra` more components, if that is a candidate.
  const Entry* relative(const Entry& entry, Index extra) const {
    const Index components = entry.components + extra;
    const Structure structure = simplify(entry.structure, components);
    const auto found = std::ranges::find_if(ranked_, [&](const Entry& other) {
      return other.components == components && other.structure == structure;
    });
    return found == ranked_.end() ? nullptr : &*found;
  }

  bool could_win(const Entry& entry) const {
    if (entry.components == 1) return false;  // there is nothing to search for
    const double own = criterion(entry);
    const Index ahead = std::ranges::count_if(ranked_, [&](const Entry& other) {
      return entry.heeds(other) && other.components > 1 && criterion(other) < own;
    });
    const Entry& best = leader(entry);
    return ahead < kLeaders || &best == relative(entry, 1) ||
           (ahead < kMostContenders && own < criterion(best) + kWindow);
  }

  /// The full effort: every move from what is new since the entry last contended.
  void contend(Entry& entry) const {
    const int since = std::exchange(entry.contended_in, round_);
    try_other_structures(entry, kDonors, since);
    const Entry *smaller = relative(entry, -1), *larger = relative(entry, 1);
    if (has_news(smaller, since)) try_splits(entry, smaller->fit.mixture);
    if (has_news(larger, since)) try_removals(entry, larger->fit.mixture);
    if (!fitter_.on_sample()) return;
    try_random_starts(entry, options_.n_init);
    if (!larger && has_news(&entry, since)) try_moving_a_component(entry);
  }

  /// Enough effort to keep the criterion honest.
  void follow(Entry& entry) const {
    if (entry.components == 1) return;
    const int since = round_ - 1;
    try_other_structures(entry, 1, since);
    const Entry *smaller = relative(entry, -1), *larger = relative(entry, 1);
    if (has_news(larger, since)) {
      const Values& weights = larger->fit.mixture.weights;
      const Index lightest = std::ranges::min_element(weights) - weights.begin();
      try_start(entry, without_component(larger->fit.mixture, lightest));
    }
    if (has_news(smaller, since) && smaller->fit.log_likelihood > entry.fit.log_likelihood) {
      try_splits(entry, smaller->fit.mixture);
    }
  }

  static bool has_news(const Entry* entry, int since) {
    return entry && entry->sound() && entry->improved_in >= since;
  }

  /// Starts from the best `donors` fits that have as many components.
  void try_other_structures(Entry& entry, Index donors, int since) const {
    for (const Entry& other : ranked_) {
      if (other.components != entry.components || other.structure == entry.structure) continue;
      if (entry.heeds(other) && donors-- > 0 && has_news(&other, since)) {
        try_start(entry, other.fit.mixture);
      }
    }
  }

  void try_splits(Entry& entry, const Mixture& smaller) const {
    for (const Mixture& start : fitter_.split_starts(smaller)) try_start(entry, start);
  }

  void try_removals(Entry& entry, const Mixture& larger) const {
    for (Index k = 0; k < larger.components(); ++k) try_start(entry, without_component(larger, k));
  }

  void try_moving_a_component(Entry& entry) const {
    Entry larger{entry.structure, entry.components + 1, entry.random};
    try_splits(larger, entry.fit.mixture);
    if (larger.sound()) try_removals(entry, larger.fit.mixture);
  }

  void follow_promising_moves(Entry& entry) const {
    const auto gains = [&](const Mixture& start) {
      const double before = entry.fit.log_likelihood;
      try_start(entry, start);
      return entry.fit.log_likelihood > before + kNews;
    };
    for (Index move = 0; entry.sound() && move < entry.components; ++move) {
      if (std::ranges::none_of(fitter_.move_starts(entry.fit.mixture), gains)) return;
    }
  }

  void try_careful_start(Entry& entry) const {
    const Index count = entry.components;
    if (fitter_.points().x.cols < kManyColumns || count == 1 || count > kMostMerged) return;
    if (!fitter_.feasible(entry.structure, count)) return;
    Random random = entry.random;  // a copy, so that the other starts do not depend on this one
    try_start(entry, fitter_.careful_start(entry.structure, count, random));
  }

  void try_random_starts(Entry& entry, Index total) const {
    if (!fitter_.feasible(entry.structure, entry.components)) return;
    while (entry.random_starts < total) {
      try_start(entry, fitter_.random_start(entry.structure, entry.components,
                                            entry.random_starts++, entry.random));
    }
  }

  void try_start(Entry& entry, const Mixture& start) const {
    Fit fit = fitter_.trial(entry.structure, start, entry.fit.log_likelihood);
    if (fit.status == Status::kSingular) return;
    if (fit.log_likelihood > entry.fit.log_likelihood + kNews) {
      entry.improved_in = round_;
      entry.runner_up = std::move(entry.fit.mixture);
    }
    entry.fit = std::move(fit);
  }

  /// Carries a fit from the sample over to all the rows.
  void refit(Entry& entry) const {
    const Fit sampled = std::exchange(entry.fit, {});
    if (sampled.status != Status::kSingular) try_start(entry, sampled.mixture);
    if (!entry.sound()) try_random_starts(entry, entry.random_starts + 1);
  }

  /// Runs to the full tolerance, unless that cannot bring the entry within the window.
  void finish(Entry& entry) const {
    if (!entry.sound() || entry.finished) return;
    const double shortfall = (criterion(entry) - criterion(leader(entry)) - kWindow) / 2;
    if (kFinishingPatience * std::abs(entry.fit.gain) < shortfall) {
      entry.fit.status = Status::kGivenUp;
      return;
    }
    entry.fit = fitter_.finish(entry.structure, entry.fit.mixture,
                               entry.fit.log_likelihood + shortfall, kFinishingPatience);
    if (!entry.sound() && entry.runner_up.components() > 0) {
      entry.fit = fitter_.finish(entry.structure, entry.runner_up);
    }
    entry.finished = entry.fit.status != Status::kGivenUp;
  }

  std::vector<Entry>& entries_;
  Fitter& fitter_;
  const SearchOptions& options_;
  Workers& workers_;
  std::vector<Entry> ranked_;  // before this round, best first
  int round_ = 0;
};

Fit from_one_start(Entry& entry, Fitter& fitter, bool labelled) {
  if (!fitter.feasible(entry.structure, entry.components)) return {};
  fitter.use_all_rows();
  return fitter.finish(
      entry.structure,
      labelled ? fitter.labelled_start(entry.structure, entry.components)
               : fitter.random_start(entry.structure, entry.components, 0, entry.random));
}

}  // namespace

std::vector<Fit> search(const Points& points, std::span<const Candidate> candidates,
                        const SearchOptions& options, Workers& workers) {
  const Workers::Team team(workers);
  std::vector<Entry> entries;
  for (const Candidate& candidate : candidates) {
    entries.push_back(make_entry(candidate, options.seed));
  }
  Fitter fitter(points, std::ranges::max(candidates, {}, &Candidate::components).components,
                std::ranges::all_of(entries, &Structure::diagonal, &Entry::structure), options,
                workers);
  const bool labelled = !options.labels.empty();
  if (labelled || (entries.size() == 1 && options.n_init == 1)) {
    return {from_one_start(entries[0], fitter, labelled)};
  }
  Search(entries, fitter, options, workers).run();
  std::vector<Fit> fits;
  for (Entry& entry : entries) fits.push_back(std::move(entry.fit));
  return fits;
}

}  // namespace occamx::mixture
