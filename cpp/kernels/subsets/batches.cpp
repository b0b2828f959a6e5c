#include "kernels/subsets/batches.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace occamx::subsets {
namespace {

/// Chains that mix well differ this much more than their batches do once in a thousand terms.
constexpr double kDisagreement = 4;
constexpr std::size_t kDrawsForCovariance = 64;  // a batch

/// A row for each term and a column for each batch, chain after chain.
using Series = std::vector<std::vector<double>>;

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

double covariance(std::span<const double> a, std::span<const double> b) {
  const double a_mean = mean(a), b_mean = mean(b);
  double total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += (a[i] - a_mean) * (b[i] - b_mean);
  return total / (a.size() - 1);
}

Series batch_means(std::span<const Batch* const> batches, double TermTally::* field) {
  Series series(batches[0]->tallies.size(), std::vector<double>(batches.size()));
  for (std::size_t b = 0; b < batches.size(); ++b) {
    for (std::size_t term = 0; term < series.size(); ++term) {
      series[term][b] = batches[b]->tallies[term].*field / batches[b]->sweeps;
    }
  }
  return series;
}

/// The weighted mean is a ratio. These values have that mean, and scatter as its linear part does.
Series weighted_means(std::span<const Batch* const> batches, double TermTally::* field) {
  Series series = batch_means(batches, field);
  const Series weights = batch_means(batches, &TermTally::weight);
  for (std::size_t term = 0; term < series.size(); ++term) {
    const double usual = mean(weights[term]), ratio = mean(series[term]) / usual;
    for (std::size_t b = 0; b < batches.size(); ++b) {
      series[term][b] = ratio + (series[term][b] - ratio * weights[term][b]) / usual;
    }
  }
  return series;
}

/// The product of `series` with the covariance of the indicators, which is never formed.
Series times_covariance(std::span<const Batch* const> batches, const Series& series,
                        Workers& workers) {
  const std::size_t width = batches.size();
  Series product(series.size(), std::vector<double>(width));
  std::vector<double> counts(series.size()), own(width), total(width);
  const auto add = [&](const std::vector<double>& from, std::vector<double>& to) {
    for (std::size_t b = 0; b < width; ++b) to[b] += from[b];
  };
  double draws = 0;
  for (const Batch* batch : batches) {
    const std::size_t spacing = std::max<std::size_t>(batch->draws.size() / kDrawsForCovariance, 1);
    for (std::size_t i = 0; i < batch->draws.size(); i += spacing, ++draws) {
      std::ranges::fill(own, 0);
      for (const int term : batch->draws[i].terms) add(series[term], own);
      for (const int term : batch->draws[i].terms) add(own, product[term]), ++counts[term];
      add(own, total);
    }
    workers.checkpoint();
  }
  for (std::size_t term = 0; term < series.size(); ++term) {
    for (std::size_t b = 0; b < width; ++b) {
      product[term][b] = (product[term][b] - counts[term] * total[b] / draws) / draws;
    }
  }
  return product;
}

/// Series of mean zero that track the noise in each term's conditional probability. A batch that
/// lingers in unlikely models shows a drift back towards the others; were the chain linear, the
/// drifts times covariance over turnover would be the whole error of its indicators.
Series control_variates(std::span<const Batch* const> batches, const Series& conditional,
                        Workers& workers) {
  Series drift = batch_means(batches, &TermTally::drift);
  const Series turnover = batch_means(batches, &TermTally::turnover);
  for (std::size_t term = 0; term < drift.size(); ++term) {
    const double rate = mean(turnover[term]) + 1e-9;
    for (double& value : drift[term]) value *= 2 / rate;
  }
  Series controls = times_covariance(batches, drift, workers);
  const Series inside = weighted_means(batches, &TermTally::inside);
  for (std::size_t term = 0; term < controls.size(); ++term) {
    for (std::size_t b = 0; b < batches.size(); ++b) {
      controls[term][b] += inside[term][b] - conditional[term][b];
    }
  }
  return controls;
}

/// From the scatter of the batches, or from that of the chains if they disagree.
double standard_error(std::span<const double> values) {
  const std::size_t per_chain = values.size() / kChains;
  double chains[kChains];
  for (int chain = 0; chain < kChains; ++chain) {
    chains[chain] = mean(values.subspan(chain * per_chain, per_chain));
  }
  const double by_batch = covariance(values, values) / values.size();
  const double by_chain = covariance(chains, chains) / kChains;
  return std::sqrt(by_chain > kDisagreement * by_batch ? by_chain : by_batch);
}

}  // namespace

Batch join(Batch first, Batch second, Index most_draws) {
  first.sweeps += second.sweeps;
  for (std::size_t term = 0; term < first.tallies.size(); ++term) {
    TermTally& tally = first.tallies[term];
    const TermTally& more = second.tallies[term];
    tally = {tally.weight + more.weight, tally.conditional + more.conditional,
             tally.drift + more.drift, tally.turnover + more.turnover, tally.inside + more.inside};
  }
  std::ranges::move(second.draws, std::back_inserter(first.draws));
  if (std::ssize(first.draws) > most_draws) {
    for (Index i = 0; i < most_draws; ++i) first.draws[i] = std::move(first.draws[2 * i + 1]);
    first.draws.resize(most_draws);
  }
  return first;
}

Inclusion estimate_inclusion(const Batches& batches, Workers& workers) {
  std::vector<const Batch*> used;
  for (const std::vector<Batch>& run : batches) {
    for (const Batch& batch : after_burn_in(run)) used.push_back(&batch);
  }
  Series estimates = weighted_means(used, &TermTally::conditional);
  const Series controls = control_variates(used, estimates, workers);
  // Scatter says nothing of models that no chain met; the rule of three allows for them.
  const double unseen = 3.0 / (used.size() * used[0]->sweeps);
  Inclusion inclusion;
  for (std::size_t term = 0; term < estimates.size(); ++term) {
    std::vector<double>& values = estimates[term];
    const std::vector<double>& control = controls[term];
    const double fitted = -covariance(values, control) / (covariance(control, control) + 1e-24);
    const double multiplier = std::clamp(fitted, 0.0, 1.5);
    for (std::size_t b = 0; b < values.size(); ++b) values[b] += multiplier * control[b];
    inclusion.probabilities.push_back(std::clamp(mean(values), 0.0, 1.0));
    inclusion.errors.push_back(std::hypot(standard_error(values), unseen));
  }
  return inclusion;
}

}  // namespace occamx::subsets
