#include "kernels/glm/solver.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense.hpp"

namespace occamx::glm {
namespace {

constexpr int kMaxIterations = 200;
constexpr int kMaxShortenings = 60;

// Where no maximum exists, every Newton step moves some row's predictor by 1 or more, however
// little it gains: a shorter step would yield positive multipliers that prove that one does exist.
// Separation shows as steps that stay long while their gains, already negligible, fall slowly.
constexpr double kLongStep = 0.5;
constexpr double kNegligibleGain = 1e-12;
constexpr double kSlowFall = 0.01;
// Separation also wears the information down towards singularity, where steps are mostly rounding
// noise: one may then look short by chance, and the gains may stop falling.
constexpr double kWornConditioning = 1e-10;
constexpr double kLongWornStep = 1e-3;

/// How far a step may go beyond doubling the largest parameter. Where the likelihood is nearly
/// linear, Newton's own step is astronomical.
constexpr double kFreeStep = 8;

/// A gain this small that has stopped falling is rounding noise, as with counts in the billions.
constexpr double kNoisyGain = 1e-8;
constexpr double kRelativeNoise = 1e-12;

// The likelihood is not concave in log theta, so its steps are capped.
constexpr double kLargestThetaStep = 2;
constexpr double kPoissonThetaPerCount = 1e5;

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

}  // namespace

double Prior::penalty(std::span<const double> parameters, std::vector<double>& pull) const {
  const Index size = std::ssize(parameters);
  pull.assign(size, 0);
  if (precision.empty()) return 0;
  // The gaps from the mean are kept behind the pull, so that a fit allocates nothing new.
  pull.insert(pull.end(), parameters.begin(), parameters.end());
  double* gaps = pull.data() + size;
  add_scaled(gaps, -1, mean.data(), std::ssize(mean));
  for (Index i = 0; i < size; ++i) {
    const double* row = &precision[i * size];
    pull[i] += dot(row, gaps, i + 1);
    add_scaled(pull.data(), gaps[i], row, i);
  }
  const double total = dot(gaps, pull.data(), size);
  pull.resize(size);
  return total / 2;
}

const Fit& Solver::fit(std::span<const Index> columns, const Settings& settings, Workers& workers) {
  const bool resumes = resumable_ && std::ranges::equal(columns, columns_) &&
                       std::ranges::equal(settings.start, fit_.parameters);
  resumable_ = false;
  columns_.assign(columns.begin(), columns.end());
  const auto run = [&](bool evaluated) {
    if (!evaluated)
      likelihood_.evaluate(columns, position_, Information::observed, current_, workers);
    fit_.status = iterate(settings, workers);
    return fit_.status == Status::converged;
  };

  fit_.iterations = 0;
  if (!settings.start.empty()) {
    if (!resumes) position_.assign(settings.start.begin(), settings.start.end());
    resumable_ = run(resumes);
  }
  // Only a start from the null fit can tell separation and collinearity from a bad guess.
  if (!resumable_) {
    position_.resize(problem_.parameters(std::ssize(columns)));
    problem_.null_fit(std::ssize(columns), position_);
    resumable_ = run(false);
  }
  return fit_;
}

void Solver::use_expected_information(const Prior& prior, Workers& workers) {
  if (!has_theta()) return;
  likelihood_.evaluate(columns_, fit_.parameters, Information::expected, trial_, workers);
  factor_.compute(trial_.information, prior.precision, std::ssize(position_), workers);
}

Status Solver::iterate(const Settings& settings, Workers& workers) {
  double last_gain = kInfinity;
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    ++fit_.iterations;
    const Step step = newton_step(settings.prior, workers);
    if (iteration == 0) fit_.conditioning = step.conditioning;
    const std::optional<Status> status = judge(step, last_gain, settings);
    if (status) {
      finish(settings.prior, status == Status::converged ? step.gain : 0);
      return *status;
    }
    if (settings.reports_progress) {
      const double digits = std::log(step.gain / problem_.total_weight());
      workers.report(std::clamp(digits / std::log(settings.tolerance), 0.0, 1.0));
    }
    if (!line_search(settings.prior, workers)) break;
    last_gain = step.gain;
  }
  finish(settings.prior, 0);
  return Status::stalled;
}

Solver::Step Solver::newton_step(const Prior& prior, Workers& workers) {
  const Index size = std::ssize(position_);
  const double objective = current_.value - prior.penalty(position_, pull_);
  step_.resize(size);
  for (Index i = 0; i < size; ++i) step_[i] = current_.gradient[i] - pull_[i];
  factor_.compute(current_.information, prior.precision, size, workers);
  const double gain = factor_.solve(step_, has_theta() ? kLargestThetaStep : kInfinity) / 2;
  // A probability is at most 1, whatever a nearly singular Hessian promises.
  const double room = problem_.class_weights().empty() ? kInfinity : std::abs(objective);
  return {std::min(gain, room), factor_.conditioning(size - has_theta())};
}

/// Why the fit ends here, if it does.
std::optional<Status> Solver::judge(Step step, double last_gain, const Settings& settings) const {
  if (!std::isfinite(current_.value)) return Status::stalled;
  if (step.conditioning <= kSingular && last_gain == kInfinity) return Status::singular;

  const double gain = step.gain / problem_.total_weight();
  const bool settled = gain <= settings.tolerance || (gain <= kNoisyGain && step.gain >= last_gain);
  if (has_theta() && settings.prior.precision.empty() && step_.back() > kLongStep / 2) {
    const double limit = std::log(kPoissonThetaPerCount * problem_.counts().largest());
    if (settled || position_.back() > limit) return Status::poisson_limit;
  }
  const bool worn = step.conditioning < kWornConditioning;
  if (step.conditioning > kSingular && largest_shift() < (worn ? kLongWornStep : kLongStep)) {
    if (settled) return Status::converged;
  } else if (gain <= (worn ? kNoisyGain : kNegligibleGain) && step.gain >= kSlowFall * last_gain) {
    return Status::separated;
  }
  return std::nullopt;
}

/// Moves along `step_`, as far as it goes or else as far as does no harm.
bool Solver::line_search(const Prior& prior, Workers& workers) {
  const double objective = current_.value - prior.penalty(position_, pull_);
  const double noise = kRelativeNoise * (std::abs(objective) + problem_.counts().log_factorials());
  trial_position_.resize(position_.size());
  const bool quadratic = problem_.data().family == Family::gaussian;
  const Information needed = quadratic ? Information::none : Information::observed;
  const double room = kFreeStep + largest_magnitude(position_);
  double length = quadratic ? 1 : std::min(1.0, room / largest_magnitude(step_));
  for (int attempt = 0; attempt < kMaxShortenings; ++attempt) {
    for (std::size_t i = 0; i < step_.size(); ++i) {
      trial_position_[i] = position_[i] + length * step_[i];
    }
    likelihood_.evaluate(columns_, trial_position_, needed, trial_, workers);
    const double reached = trial_.value - prior.penalty(trial_position_, pull_);
    if (std::isfinite(reached) && reached >= objective - noise) {
      std::swap(position_, trial_position_);
      std::swap(current_, trial_);
      if (quadratic) std::swap(current_.information, trial_.information);  // it never changes
      return true;
    }
    length /= attempt < 2 ? 2 : 4;
  }
  return false;
}

/// Fills in the fit, after one last step if that has a `gain`.
void Solver::finish(const Prior& prior, double gain) {
  fit_.log_posterior = current_.value - prior.penalty(position_, pull_) + gain;
  fit_.parameters = position_;
  for (std::size_t i = 0; gain > 0 && i < step_.size(); ++i) fit_.parameters[i] += step_[i];
  fit_.log_likelihood = fit_.log_posterior + prior.penalty(fit_.parameters, pull_);
  fit_.log_determinant = factor_.log_determinant();
}

/// A bound on how far `step_` moves any row's margin between two classes, or its log mean.
double Solver::largest_shift() const {
  const Data& data = problem_.data();
  if (data.family == Family::gaussian) return 0;
  const double* step = step_.data();
  double total = 0;
  for (Index k = 0; k < problem_.predictors(); ++k) {
    if (data.intercept) total += std::abs(*step++);
    for (Index j : columns_) total += std::abs(*step++) * problem_.units()[j].reach;
  }
  for (Index k = 1; data.family == Family::ordinal && k < data.classes; ++k) {
    total += std::abs(*step++);
  }
  return total;
}

}  // namespace occamx::glm
