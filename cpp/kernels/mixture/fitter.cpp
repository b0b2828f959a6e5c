#include "kernels/mixture/fitter.hpp"

#include <algorithm>

#include "kernels/mixture/constraint.hpp"
#include "kernels/mixture/moves.hpp"
#include "kernels/mixture/starts.hpp"

namespace occamx::mixture {
namespace {

using enum Sharing;

constexpr Index kSampleRows = 2000;
constexpr Index kSampleRowsPerCoordinate = 10;

constexpr double kTrialTolerance = 5e-5;
constexpr Index kTrialSteps = 100;
constexpr double kTrialPatience = 10;

/// Weights are frequencies, but small ones do not make the rows fewer.
double count_observations(const Points& points) {
  const double rows = points.x.rows - std::ranges::count(points.weights, 0.0);
  return std::max(rows, points.total_weight());
}

}  // namespace

Fitter::Fitter(const Points& points, Index most_components, bool diagonal,
               const SearchOptions& options, Workers& workers)
    : all_(points),
      options_(options),
      workers_(workers),
      standard_(standard_metric(points, workers)),
      spherical_(standard_),
      whitened_(standard_),
      sample_(points,
              std::max(kSampleRows, kSampleRowsPerCoordinate * most_components * points.x.cols),
              standard_, Random(options.seed, 0), workers),
      test_(sample_.points(), standard_),
      points_(sample_.points()),
      total_weight_(points_.total_weight()),
      observations_(sample_.complete() ? count_observations(points) : total_weight_) {
  Constraint({kEqual, kIdentity, kIdentity}, spherical_, workers).impose(spherical_);
  if (diagonal) return;
  const Mixture moments = overall_moments(points_, false, workers);
  if (Density::of(moments)) whitened_ = moments;
}

void Fitter::use_all_rows() {
  if (sample_.complete()) return;
  points_ = all_;
  on_sample_ = false;
  total_weight_ = all_.total_weight();
  observations_ = count_observations(all_);
}

bool Fitter::feasible(Structure structure, Index components) const {
  // Beyond its mean, a covariance takes a row for each direction that it can turn to.
  const Index directions = structure.diagonal() ? 1 : all_.x.cols;
  const bool own = structure.shape == kVariable && structure.orientation == kVariable;
  const Index needed = components + directions * (own ? components : 1);
  return options_.ridge || !sample_.complete() || sample_.points().x.rows >= needed;
}

Mixture Fitter::random_start(Structure structure, Index components, Index attempt,
                             Random& random) const {
  const Mixture* metric = structure.diagonal() || attempt % 2 == 0 ? &standard_ : &whitened_;
  if (structure.shape == kIdentity) metric = &spherical_;
  const Seeding seeding = attempt % 3 == 2 ? Seeding::kUniform : Seeding::kSpread;
  return k_means(sample_.points(), *metric, components, seeding, random, workers_);
}

Mixture Fitter::careful_start(Structure structure, Index components, Random& random) const {
  const Mixture& metric = structure.shape == kIdentity ? spherical_ : standard_;
  return k_means(sample_.points(), metric, components, Seeding::kSurplus, random, workers_);
}

Mixture Fitter::labelled_start(Structure structure, Index components) const {
  Mixture start = group_moments(all_, options_.labels, components, structure.diagonal(), workers_);
  regularize(start, full_options(structure));
  if (!Constraint(structure, start, workers_).impose(start)) {
    std::ranges::fill(start.covariances, 0.0);
  }
  return start;
}

std::vector<Mixture> Fitter::split_starts(const Mixture& mixture) const {
  return splits(points_, mixture, standard_, workers_);
}

std::vector<Mixture> Fitter::move_starts(const Mixture& mixture) const {
  return promising_moves(points_, mixture, standard_, workers_);
}

Fit Fitter::trial(Structure structure, const Mixture& start, double rival) const {
  if (!feasible(structure, start.components())) return {};
  Options options = full_options(structure);
  options.max_iter = std::min(options.max_iter, kTrialSteps);
  options.tol = std::max(options.tol, kTrialTolerance);
  options.target = rival;
  options.patience = kTrialPatience;
  const Fit fit = run(start, options);
  return fit.log_likelihood > rival + kTrialTolerance * total_weight_ ? fit : Fit{};
}

Fit Fitter::finish(Structure structure, const Mixture& start, double target,
                   double patience) const {
  Options options = full_options(structure);
  options.target = target;
  options.patience = patience;
  return run(start, options);
}

Options Fitter::full_options(Structure structure) const {
  return {.structure = structure,
          .max_iter = options_.max_iter,
          .tol = options_.tol,
          .ridge = options_.ridge ? std::span(test_.ridge()) : std::span<const double>(),
          .accelerate = options_.tol > 0 && !options_.ridge};
}

Fit Fitter::run(const Mixture& start, const Options& options) const {
  const Fit fit = run_em(points_, start, options, workers_);
  if (fit.status == Status::kSingular || options_.ridge) return fit;
  return test_.collapsed(fit.mixture, observations_, workers_) ? Fit{} : fit;
}

}  // namespace occamx::mixture
