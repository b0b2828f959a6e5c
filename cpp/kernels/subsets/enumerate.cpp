#include <algorithm>
#include <cmath>

#include "kernels/subsets/methods.hpp"

namespace occamx::subsets {
namespace {

constexpr double kWorkPerBlock = 2e6;
constexpr double kMostBlocks = 256;
constexpr double kWorkPerCheckpoint = 1e6;

/// Lists models in dictionary order, in which neighbours differ little: {}, {0}, {0, 1}, ...
class Listing {
 public:
  explicit Listing(const Space& space)
      : terms_(space.terms()),
        most_(space.max_terms()),
        counts_(most_ + 1, std::vector<double>(terms_ + 1, 1)) {
    for (int room = 1; room <= most_; ++room) {
      for (int left = 1; left <= terms_; ++left) {
        counts_[room][left] = counts_[room][left - 1] + counts_[room - 1][left - 1];
      }
    }
  }

  std::vector<int> at(double rank) const {
    std::vector<int> model;
    for (int term = 0; rank > 0; ++term) {
      const double below = counts_[most_ - model.size() - 1][terms_ - term - 1];
      if (rank <= below) model.push_back(term);
      rank -= rank <= below ? 1 : below;
    }
    return model;
  }

  void advance(std::vector<int>& model) const {
    const int next = model.empty() ? 0 : model.back() + 1;
    if (next < terms_ && std::ssize(model) < most_) return model.push_back(next);
    if (next == terms_ && !model.empty()) model.pop_back();
    if (!model.empty()) ++model.back();
  }

 private:
  int terms_, most_;
  std::vector<std::vector<double>> counts_;  // [room][left]: subsets of `left` terms, up to `room`
};

}  // namespace

std::optional<Outcome> enumerate(const Family& family, const Space& space, Index leaders,
                                 double budget, Workers& workers) {
  const double count = space.count();
  const double width = (space.columns() - space.kept()) / std::max<double>(space.terms(), 1);
  const double typical_terms = std::min<double>(space.max_terms(), space.terms() / 2.0);
  const double work = count * family.fit_work(space.kept() + width * typical_terms);
  if (work > budget) return std::nullopt;

  const Listing listing(space);
  const Index blocks = std::clamp(work / kWorkPerBlock, 1.0, std::min(kMostBlocks, count));
  Outcome outcome{Average(space, leaders)};
  std::vector<Outcome> parts(workers.threads(), outcome);
  const auto fit_block = [&](Index block, int worker) {
    Outcome& part = parts[worker] = {Average(space, leaders)};
    const auto fitter = family.fitter(workers);
    const Index first = Index(count) * block / blocks, end = Index(count) * (block + 1) / blocks;
    std::vector<int> model = listing.at(first), columns;
    Estimate estimate;
    for (Index rank = first; rank < end; ++rank, listing.advance(model)) {
      if ((fitter->work += 10) > kWorkPerCheckpoint) {
        fitter->work = 0;
        workers.checkpoint();
      }
      const double log_prior = space.log_prior(model);
      if (log_prior == kImpossible) continue;
      space.expand(model, columns);
      const double log_weight = log_prior + fitter->score(columns);
      if (log_weight == kImpossible) continue;
      ++part.models;
      if (part.average.is_negligible(log_weight)) continue;
      fitter->estimate(estimate);
      part.average.add(model, log_weight, log_weight, estimate);
    }
  };
  workers.reduce(blocks, work, fit_block, [&](Index, int worker) {
    outcome.average.add(std::move(parts[worker].average));
    outcome.models += parts[worker].models;
  });
  outcome.log_total = outcome.average.log_unit + std::log(outcome.average.mass);
  return outcome;
}

}  // namespace occamx::subsets
