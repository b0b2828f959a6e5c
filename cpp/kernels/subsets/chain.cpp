#include "kernels/subsets/chain.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace occamx::subsets {
namespace {

constexpr double kLeastGain = 1e-6;

}  // namespace

Schedule::Schedule(const Links& links, std::vector<int> periods, const std::vector<bool>& sticky)
    : periods_(std::move(periods)) {
  for (int term = 0; term < std::ssize(periods_); ++term) {
    for (int round = term % periods_[term]; round < kCycle; round += periods_[term]) {
      rounds_[round].terms.push_back(term);
    }
  }
  const auto schedule = [&](const auto& link, auto list) {
    int period = 1;
    for (const int term : link) period = std::max(period, periods_[term]);
    if (std::ranges::none_of(link, [&](int term) -> bool { return sticky[term]; })) period = kCycle;
    for (int round = link[0] % period; round < kCycle; round += period) {
      (rounds_[round].links.*list).push_back(link);
    }
  };
  for (const TermPair& pair : links.pairs) schedule(pair, &Links::pairs);
  for (const std::vector<int>& circuit : links.circuits) schedule(circuit, &Links::circuits);
}

Chain::Chain(const Family& family, const Space& space, Random random, Workers& workers)
    : space_(space),
      cursor_(family.cursor(space, workers)),
      random_(random),
      inside_(space.terms()),
      places_(space.terms()),
      flows_(space.max_terms() + 2),
      boosts_(flows_.size(), 1),
      discounts_(boosts_),
      size_(space.kept()),
      has_heredity_(space.has_heredity()),
      log_bayes_factor_(cursor_->peek({})) {
  model_.reserve(space.terms());
}

std::vector<int> Chain::model() const {
  std::vector<int> sorted = model_;
  std::ranges::sort(sorted);
  return sorted;
}

void Chain::boost(std::vector<double> boosts) {
  boosts_ = std::move(boosts);
  for (std::size_t count = 0; count < boosts_.size(); ++count)
    discounts_[count] = 1 / boosts_[count];
}

bool Chain::breaks_heredity(std::span<const int> flips) {
  const auto is_inside = [&](int term) { return inside_[term] != 0; };
  for (const int term : flips) inside_[term] ^= 1;
  const bool broken = std::ranges::any_of(flips, [&](int term) {
    return inside_[term] ? !std::ranges::all_of(space_.parents[term], is_inside)
                         : std::ranges::any_of(space_.children[term], is_inside);
  });
  for (const int term : flips) inside_[term] ^= 1;
  return broken;
}

inline double Chain::log_prior_ratio(std::span<const int> flips) {
  const int count = static_cast<int>(model_.size());
  int new_count = count, new_size = size_;
  double change = -space_.log_count_prior[count];
  for (const int term : flips) {
    const int direction = 1 - 2 * inside_[term];
    new_count += direction;
    new_size += direction * space_.width(term);
    change += direction * space_.log_odds[term];
  }
  if (new_size > space_.max_columns || (has_heredity_ && breaks_heredity(flips))) {
    return kImpossible;
  }
  return change + space_.count_prior(new_count);
}

double Chain::log_ratio(std::span<const int> flips) {
  cursor_->work += 5;
  const double change = log_prior_ratio(flips);
  if (change == kImpossible) return kImpossible;
  proposed_ = cursor_->peek(flips);
  return change + proposed_ - log_bayes_factor_;
}

void Chain::accept(std::span<const int> flips) {
  cursor_->move(flips);
  log_bayes_factor_ = proposed_;
  for (const int term : flips) {
    if (inside_[term]) {
      model_[places_[term]] = model_.back();
      places_[model_.back()] = places_[term];
      model_.pop_back();
    } else {
      places_[term] = static_cast<int>(model_.size());
      model_.push_back(term);
    }
    size_ += (1 - 2 * inside_[term]) * space_.width(term);
    inside_[term] ^= 1;
  }
}

void Chain::propose(std::span<const int> flips) {
  const double draw = random_.uniform(), odds = std::exp(std::min(log_ratio(flips), 100.0));
  if (odds == 0) return;
  Index count = std::ssize(model_);
  for (const int term : flips) count += 1 - 2 * inside_[term];
  if (draw < odds * boosts_[count] * discount()) accept(flips);
}

void Chain::scatter(int count) {
  std::vector<int> terms(space_.terms());
  std::iota(terms.begin(), terms.end(), 0);
  for (int i = 0; i < space_.terms() && std::ssize(model_) < count; ++i) {
    std::swap(terms[i], terms[i + random_.below(space_.terms() - i)]);
    if (log_ratio({&terms[i], 1}) > kImpossible) accept({&terms[i], 1});
  }
}

void Chain::climb() {
  for (int step = 0; step < 4 * space_.terms(); ++step) {
    int best = -1;
    double gain = kLeastGain;
    for (int term = 0; term < space_.terms(); ++term) {
      const double ratio = log_ratio({&term, 1});
      if (ratio > gain) best = term, gain = ratio;
    }
    if (best < 0) return;
    log_ratio({&best, 1});
    accept({&best, 1});
  }
}

[[gnu::flatten]] void Chain::sweep(const Schedule& schedule, std::span<TermTally> tallies) {
  const auto& [terms, links] = schedule.round(sweeps_++);
  for (const int term : terms) {
    const double odds = std::exp(std::min(log_ratio({&term, 1}), 100.0));
    const Index count = std::ssize(model_);
    const double boosted = odds * (boosts_[count + 1 - 2 * inside_[term]] * discounts_[count]);
    // Metropolis mixes faster than Gibbs, but would flip an indifferent term in strict alternation.
    const double change = boosted / (0.55 * (boosted + 1) + 0.45 * std::abs(boosted - 1));
    const double inside = inside_[term], direction = 1 - 2 * inside;
    const double period = schedule.period(term), weight = period * discounts_[count];
    Flow& flow = flows_[count];
    flow.updates += period;
    flow.up += period * (1 - inside) * std::min(odds, 1.0);
    flow.down += period * inside * std::min(odds, 1.0);
    TermTally& tally = tallies[term];
    tally.weight += weight;
    tally.conditional += weight * (inside + direction * odds / (1 + odds));
    tally.drift += direction * change;
    tally.turnover += change;
    tally.inside += weight * inside;
    if (random_.uniform() < change) accept({&term, 1});
  }
  // A swap is its own reverse, and so is entering or leaving together, which is tried less often.
  for (const TermPair& pair : links.pairs) {
    const bool is_swap = inside_[pair[0]] != inside_[pair[1]];
    if (random_.bits() % 16 < (is_swap ? 12 : 3)) propose(pair);
  }
  cursor_->work += 3 * links.pairs.size();
  // Where a + b is nearly c + d, no short path of likely models leads from one sum to the other.
  for (const std::vector<int>& circuit : links.circuits) {
    if (random_.bits() % 2) propose(circuit);
  }
  // Swaps at random keep a chain moving where the model may not grow.
  const bool is_full = std::ssize(model_) == space_.max_terms();
  const int swaps = model_.empty() ? 0 : 1 + terms.size() / (is_full ? 1 : 32);
  for (int attempt = 0; attempt < swaps; ++attempt) {
    const TermPair pair{model_[random_.below(std::ssize(model_))],
                        static_cast<int>(random_.below(space_.terms()))};
    if (!inside_[pair[1]]) propose(pair);
  }
}

}  // namespace occamx::subsets
