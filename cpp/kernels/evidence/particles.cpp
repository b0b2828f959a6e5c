#include "kernels/evidence/particles.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/elementwise.hpp"

namespace occamx::evidence {
namespace {

/// Older proposals are so wide that they add next to nothing where new points fall.
constexpr std::size_t kSourcesKept = 12;

Values log_priors_of(Matrix<const double> z) {
  Values logs(z.rows);
  const double constant = z.cols * std::log(2 * std::numbers::pi);
  for (Index row = 0; row < z.rows; ++row) {
    const double* point = &z(row, 0);
    logs[row] = -0.5 * (dot(point, point, z.cols) + constant);
  }
  return logs;
}

}  // namespace

void Batch::resize(Index rows) {
  points.resize(rows * dims);
  log_likelihoods.resize(rows);
  log_corrections.resize(rows);
}

void Batch::push_row(const Batch& source, Index source_row) {
  resize(size() + 1);
  copy_row(size() - 1, source, source_row);
}

void Batch::copy_row(Index row, const Batch& source, Index source_row) {
  for (Index j = 0; j < dims; ++j) points[row * dims + j] = source.points[source_row * dims + j];
  log_likelihoods[row] = source.log_likelihoods[source_row];
  log_corrections[row] = source.log_corrections[source_row];
}

Values Particles::add(const Batch& batch, const Proposal& proposal, bool again, Workers& workers) {
  add_logs(log_coverages_, proposal.log_ratios(z(), log_priors_, workers), std::log(batch.size()));
  if (!again) sources_.push_back({proposal, 0});
  if (sources_.size() > kSourcesKept) sources_.pop_front();
  sources_.back().draws += batch.size();

  const Values log_priors = log_priors_of(batch.z());
  Values log_coverages(batch.size(), kLogZero), latest;
  for (const Source& source : sources_) {
    latest = source.proposal.log_ratios(batch.z(), log_priors, workers);
    add_logs(log_coverages, latest, std::log(source.draws));
  }
  Values log_weights(batch.size());
  for (Index row = 0; row < batch.size(); ++row) {
    log_weights[row] = batch.log_likelihoods[row] + batch.log_corrections[row] - latest[row];
    if (row % 1024 == 0) workers.checkpoint();
    if (batch.log_likelihoods[row] == kLogZero) continue;
    kept_.push_row(batch, row);
    log_priors_.push_back(log_priors[row]);
    log_coverages_.push_back(log_coverages[row]);
    log_copies_.push_back(0);
  }
  return log_weights;
}

Values Particles::weights(double beta) const {
  const double best = std::ranges::max(kept_.log_likelihoods);
  Values logs(size());
  for (Index i = 0; i < size(); ++i) {
    logs[i] = beta * (kept_.log_likelihoods[i] - best) + kept_.log_corrections[i] + log_copies_[i] -
              log_coverages_[i];
  }
  return normalized(std::move(logs));
}

Values Particles::shortfalls(const Values& weights, const Proposal& proposal,
                             Workers& workers) const {
  Values ratios = proposal.log_ratios(z(), log_priors_, workers);
  for (Index i = 0; i < size(); ++i) {
    ratios[i] = std::min(log_coverages_[i] - log_copies_[i] - ratios[i], 300.0);
  }
  exp_in_place(ratios);
  for (Index i = 0; i < size(); ++i) ratios[i] *= weights[i];
  return ratios;
}

void Particles::thin(const Values& weights, double floor, Random& random) {
  Index count = 0;
  for (Index i = 0; i < size(); ++i) {
    if (weights[i] < floor) {
      if (random.uniform() * floor > weights[i]) continue;
      log_copies_[i] += std::log(floor / weights[i]);
    }
    kept_.copy_row(count, kept_, i);
    for (Values* column : {&log_priors_, &log_coverages_, &log_copies_}) {
      (*column)[count] = (*column)[i];
    }
    ++count;
  }
  kept_.resize(count);
  for (Values* column : {&log_priors_, &log_coverages_, &log_copies_}) {
    column->resize(count);
  }
}

}  // namespace occamx::evidence
