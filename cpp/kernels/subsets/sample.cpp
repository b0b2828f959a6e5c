#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "kernels/elementwise.hpp"
#include "kernels/subsets/batches.hpp"
#include "kernels/subsets/methods.hpp"

namespace occamx::subsets {
namespace {

constexpr int kLeastBatches = 8;  // a chain; at twice as many they merge in pairs
constexpr double kWorkPerCheckpoint = 1e6;
constexpr double kWorkForDraws = 3e8;
constexpr Index kFirstAdaptedLength = 8;
constexpr double kSticky = 0.25;  // turnover over variance, which is 2 or more for a free term
constexpr double kVarianceForEverySweep = 0.25;
constexpr double kRare = 0.1;
constexpr int kFitBlocks = 8;

/// Runs the chains in batches of equal length.
class Sampler {
 public:
  Sampler(const Family& family, Matrix<const double> gram, const Space& space, std::uint64_t seed,
          Workers& workers)
      : space_(space),
        workers_(workers),
        links_(find_links(gram, space)),
        schedule_(links_, std::vector(space.terms(), 1), std::vector(space.terms(), true)),
        batches_(kChains) {
    for (int chain = 0; chain < kChains; ++chain) {
      chains_.emplace_back(family, space, Random(seed, chain), workers);
    }
    // The chains start from sizes spread between none and many.
    const int most = std::min({space.max_terms(), space.max_columns / 2 + 1, 100});
    workers.for_each(kChains, kChains * most * family.fit_work(most), [&](Index chain, int) {
      chains_[chain].scatter(most * chain / (kChains - 1));
    });
    const double affordable = kWorkForDraws / family.fit_work(std::min(most, 16));
    draws_per_batch_ = std::bit_floor(
        static_cast<unsigned>(std::clamp(affordable / (kChains * kLeastBatches), 32.0, 256.0)));
  }

  const Batches& batches() const { return batches_; }
  double sweeps() const { return static_cast<double>(length_) * batches_[0].size(); }
  /// Shorter batches give too few draws, and errors that cannot be trusted.
  bool is_mature() const { return length_ >= draws_per_batch_; }

  double work() const {
    double total = 0;
    for (const Chain& chain : chains_) total += chain.work();
    return total;
  }

  /// Lengthens the run by about `growth` times itself, from one batch up to doubling.
  void extend(double growth) {
    if (batches_[0].size() == 2 * kLeastBatches) merge_pairs();
    const int have = static_cast<int>(batches_[0].size());
    const int count = have == 0 ? 2 * kLeastBatches
                                : static_cast<int>(std::clamp<double>(std::ceil(growth * have), 1,
                                                                      2 * kLeastBatches - have));
    workers_.for_each(kChains, work() * count / std::max(have, 1), [&](Index chain, int) {
      for (int i = 0; i < count; ++i) batches_[chain].push_back(run_batch(chains_[chain]));
    });
  }

 private:
  Batch run_batch(Chain& chain) {
    Batch batch{length_, std::vector<TermTally>(space_.terms()), {}};
    const Index spacing = std::max<Index>(length_ / draws_per_batch_, 1);
    double checked = chain.work();
    for (Index sweep = 1; sweep <= length_; ++sweep) {
      chain.sweep(schedule_, batch.tallies);
      if (sweep % spacing == 0) batch.draws.push_back({chain.model(), chain.discount()});
      if (chain.work() > checked + kWorkPerCheckpoint) {
        checked = chain.work();
        workers_.checkpoint();
      }
    }
    return batch;
  }

  void merge_pairs() {
    for (std::vector<Batch>& run : batches_) {
      for (int i = 0; i < kLeastBatches; ++i) {
        run[i] = join(std::move(run[2 * i]), std::move(run[2 * i + 1]), draws_per_batch_);
      }
      run.resize(kLeastBatches);
    }
    length_ *= 2;
    if (length_ < kFirstAdaptedLength) return;
    schedule_ = adapt();
    fill_valleys();
  }

  void fill_valleys() {
    std::vector<Flow> flows(chains_[0].flows().size());
    for (const Chain& chain : chains_) {
      for (std::size_t count = 0; count < flows.size(); ++count) {
        const auto& [updates, up, down] = chain.flows()[count];
        Flow& total = flows[count];
        total = {total.updates + updates, total.up + up, total.down + down};
      }
    }
    const std::vector<double> boosts = valley_boosts(flows);
    for (Chain& chain : chains_) chain.boost(boosts);
  }

  /// Adapts only when the run has doubled, which leaves the chains' limit as it is. A period
  /// divides the length of a batch.
  Schedule adapt() const {
    std::vector<int> periods(space_.terms());
    std::vector<bool> sticky(space_.terms());
    const double sweeps = length_ * kChains * kLeastBatches;
    const double longest = std::min<double>(length_ / 2, Schedule::kCycle);
    for (int term = 0; term < space_.terms(); ++term) {
      double weight = 0, inside = 0, turnover = 0;
      for (const std::vector<Batch>& run : batches_) {
        for (const Batch& batch : run) {
          weight += batch.tallies[term].weight;
          inside += batch.tallies[term].conditional;
          turnover += batch.tallies[term].turnover / sweeps;
        }
      }
      const double chance = inside / weight, variance = std::max(chance * (1 - chance), 1e-9);
      sticky[term] = turnover * schedule_.period(term) < kSticky * variance;
      const double period = kVarianceForEverySweep / variance;
      periods[term] = std::bit_floor(static_cast<unsigned>(std::clamp(period, 1.0, longest)));
    }
    return {links_, std::move(periods), sticky};
  }

  const Space& space_;
  Workers& workers_;
  Links links_;
  Schedule schedule_;
  std::vector<Chain> chains_;
  Batches batches_;
  Index length_ = 1, draws_per_batch_;
};

struct Sightings {
  double by_half[2] = {};  // of the chains
  double log_weight = kImpossible;

  double total() const { return by_half[0] + by_half[1]; }
};

using Census = std::vector<std::pair<std::vector<int>, Sightings>>;

Census count_draws(const Batches& batches) {
  std::map<std::vector<int>, Sightings> seen;
  for (int chain = 0; chain < kChains; ++chain) {
    for (const Batch& batch : after_burn_in(batches[chain])) {
      for (const Draw& draw : batch.draws) seen[draw.terms].by_half[chain % 2] += draw.weight;
    }
  }
  return {seen.begin(), seen.end()};
}

/// Capture and recapture: the models that half of the chains saw have a known weight, and the
/// other half tells what share of the posterior that is.
double estimate_log_total(const Census& census) {
  std::vector<double> all, captured;
  double recaptured = 0, draws = 0;
  for (const auto& [terms, sightings] : census) {
    all.push_back(sightings.log_weight);
    draws += sightings.total();
    for (const int half : {0, 1}) {
      if (sightings.by_half[half] == 0) continue;
      captured.push_back(sightings.log_weight);
      recaptured += sightings.by_half[1 - half];
    }
  }
  const double share = std::max(recaptured, 1.0) / draws;
  return std::max(log_sum_exp(captured) - std::log(2 * share), log_sum_exp(all));
}

/// The draws know the share of a rare term far less well than its estimated inclusion does. These
/// log factors, on the draws that hold it, bring the two into line.
std::vector<double> rare_term_tilts(const Census& census, std::span<const double> inclusion) {
  std::vector<double> tilts(inclusion.size()), counts(inclusion.size());
  double draws = 0;
  for (const auto& [terms, sightings] : census) {
    draws += sightings.total();
    for (const int term : terms) counts[term] += sightings.total();
  }
  const auto odds = [](double chance) { return chance / (1 - chance); };
  for (std::size_t term = 0; term < tilts.size(); ++term) {
    const double share = counts[term] / draws;
    if (share == 0 || std::max(share, inclusion[term]) > kRare) continue;
    tilts[term] = std::log(std::clamp(odds(inclusion[term]) / odds(share), 0.25, 4.0));
  }
  return tilts;
}

Outcome average_draws(const Family& family, const Space& space, Census census,
                      std::span<const double> inclusion, Index leaders, Workers& workers) {
  Outcome outcome{Average(space, leaders)};
  std::vector<Average> parts(workers.threads(), outcome.average);
  const std::vector<double> tilts = rare_term_tilts(census, inclusion);
  const Index count = std::ssize(census);
  const auto fit_block = [&](Index block, int worker) {
    parts[worker] = Average(space, leaders);
    const auto fitter = family.fitter(workers);
    std::vector<int> columns;
    Estimate estimate;
    for (Index i = count * block / kFitBlocks; i < count * (block + 1) / kFitBlocks; ++i) {
      auto& [terms, sightings] = census[i];
      space.expand(terms, columns);
      const double log_weight = fitter->score(columns) + space.log_prior(terms);
      if (log_weight == kImpossible) continue;
      sightings.log_weight = log_weight;
      fitter->estimate(estimate);
      double log_mass = std::log(sightings.total());
      for (const int term : terms) log_mass += tilts[term];
      parts[worker].add(terms, log_weight, log_mass, estimate);
      workers.checkpoint();
    }
  };
  const double work = count * family.fit_work(space.kept() + census[count / 2].first.size());
  workers.reduce(kFitBlocks, work, fit_block,
                 [&](Index, int worker) { outcome.average.add(std::move(parts[worker])); });
  outcome.log_total = estimate_log_total(census);
  return outcome;
}

}  // namespace

Outcome sample(const Family& family, Matrix<const double> gram, const Space& space,
               const SampleSettings& settings, Workers& workers) {
  Sampler sampler(family, gram, space, settings.seed, workers);
  Inclusion inclusion;
  bool converged = false;
  double growth = 1, spent = sampler.work();
  while (!converged) {
    const double sweeps_before = sampler.sweeps(), spent_before = spent;
    sampler.extend(growth);
    spent = sampler.work();
    const double per_sweep = (spent - spent_before) / (sampler.sweeps() - sweeps_before);
    const double affordable = (settings.budget - spent) / (per_sweep * sampler.sweeps());
    double needed = 1e9;
    if (sampler.is_mature() || !(affordable > 0)) {
      inclusion = estimate_inclusion(sampler.batches(), workers);
      double largest = 0;
      for (const double error : inclusion.errors) largest = std::max(largest, error);
      converged = sampler.is_mature() && largest <= settings.target_error;
      needed = std::pow(largest / settings.target_error, 2) - 1;
      if (!(affordable > 0)) break;
    }
    growth = std::min(needed, affordable);
    workers.report(1 / (1 + std::max(growth, 0.0)));
  }
  Outcome outcome = average_draws(family, space, count_draws(sampler.batches()),
                                  inclusion.probabilities, settings.leaders, workers);
  outcome.models = kChains * sampler.sweeps();
  outcome.inclusion = std::move(inclusion.probabilities);
  outcome.errors = std::move(inclusion.errors);
  outcome.converged = converged;
  return outcome;
}

}  // namespace occamx::subsets
