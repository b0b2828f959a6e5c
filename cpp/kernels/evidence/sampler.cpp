#include "kernels/evidence/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/evidence/adaptation.hpp"
#include "kernels/mixture/symmetric.hpp"

namespace occamx::evidence {
namespace {

constexpr Index kLongestSearch = 200'000;
constexpr double kKeptFraction = 0.03, kTrainingFraction = 0.3;  // see thin()
constexpr double kLeastOverlap = 0.3;  // the share of the effective particles that survives a step
constexpr double kHeaviestTail = 0.5;  // beyond it, the weights have no variance
constexpr double kHighestPower = 2;
constexpr Index kLargestBatch = 8;  // times the smallest

/// The second moment of the weights that a proposal would give, judged from the particles.
double second_moment(const Particles& particles, const Proposal& proposal, Workers& workers) {
  const Values weights = particles.weights(1);
  const Values shortfalls = particles.shortfalls(weights, proposal, workers);
  return dot(weights, shortfalls);
}

}  // namespace

Sampler::Sampler(const Settings& settings)
    : settings_(settings),
      random_(settings.seed, 0),
      particles_(settings.dims),
      climbers_(settings.dims),
      fit_{settings.dims, {1.0}, Values(settings.dims), mixture::identity(settings.dims)},
      batch_{settings.dims},
      estimate_(settings.dims),
      error_(kInfinity),
      next_size_(3 * settings.particles),
      patience_(2 * settings.particles) {}

Matrix<const double> Sampler::propose(Workers& workers) {
  const Index most = std::min(kLargestBatch * settings_.particles, calls_left());
  const Index size = std::min<double>(next_size_, most);
  batch_.resize(size);
  proposal_.draw(Matrix<double>::row_major(batch_.points.data(), size, settings_.dims), random_,
                 workers);
  return batch_.z();
}

void Sampler::observe(std::span<const double> log_likelihoods,
                      std::span<const double> log_corrections, Workers& workers) {
  // Stand-ins for -inf, such as the lowest double, must survive being doubled.
  std::ranges::transform(log_likelihoods, batch_.log_likelihoods.begin(),
                         [](double value) { return value <= -1e300 ? kLogZero : value; });
  std::ranges::copy(log_corrections, batch_.log_corrections.begin());
  calls_ += batch_.size();
  const Values log_weights = particles_.add(batch_, proposal_, proposal_used_, workers);
  proposal_used_ = true;
  if (stage_ == Stage::kEstimating) {
    estimate_.add(batch_, log_weights, random_);
    judge(workers);
  } else if (stage_ == Stage::kSearching) {
    search(workers);
  } else {
    temper(workers);
  }
}

/// Draws from the prior until enough points have a likelihood above zero.
void Sampler::search(Workers& workers) {
  const bool tired = calls_ >= std::min(kLongestSearch, settings_.max_calls / 2);
  if (particles_.size() >= settings_.particles / 5 || (tired && particles_.size() > 0)) {
    stage_ = Stage::kTempering;
    temper(workers);
  } else if (tired) {
    outcome_ = Outcome::kNothingFinite;
  } else {
    next_size_ = calls_;
  }
}

void Sampler::temper(Workers& workers) {
  const Mixture climbers = power_ < 1 ? climbers_.advance(batch_) : Mixture{};
  const double previous = std::exchange(power_, next_power());
  explored_ = is_explored();
  if (explored_ || calls_left() == 0) {
    return start_estimate(workers);
  }
  refit(climbers, workers);
  const double usual = std::max<double>(settings_.particles, 2.5 * wanted_size());
  next_size_ = power_ > previous ? usual : std::max(usual, 1.3 * batch_.size());
}

/// The highest power that leaves enough effective particles; the present one if none does.
double Sampler::next_power() const {
  const double wanted =
      std::max(wanted_size(), kLeastOverlap * effective_size(particles_.weights(power_)));
  const auto enough = [&](double power) {
    return effective_size(particles_.weights(power)) >= wanted;
  };
  if (enough(kHighestPower)) return kHighestPower;
  double low = std::log(std::max(1e-3 * power_, 1e-305)), high = std::log(kHighestPower - power_);
  double power = power_;
  while (high - low > 0.05) {
    const double middle = (low + high) / 2;
    if (enough(power_ + std::exp(middle))) {
      low = middle;
      power = power_ + std::exp(middle);
    } else {
      high = middle;
    }
  }
  return power;
}

/// Whether the particles have gone deep enough that no posterior mass can lie further in.
bool Sampler::is_explored() const {
  if (power_ < 1) return false;
  if (power_ == kHighestPower) return true;
  const std::span<const double> heights = particles_.log_likelihoods();
  const Values posterior = particles_.weights(1), deeper = clipped(particles_.weights(power_));
  const double level = dot(deeper, heights);
  double above = 0;
  for (Index i = 0; i < particles_.size(); ++i) above += heights[i] > level ? posterior[i] : 0;
  return above < std::min(settings_.tol, 0.05);
}

/// Past a power of 1, half of the weight stays on the posterior.
Values Sampler::target_weights(const Particles& particles) const {
  Values weights = particles.weights(power_);
  if (power_ > 1) {
    std::ranges::transform(weights, particles.weights(1), weights.begin(),
                           [](double a, double b) { return (a + b) / 2; });
  }
  return weights;
}

/// Thins the points that are lighter than `fraction` of a typical one, and keeps within capacity.
void Sampler::thin(Particles& particles, double fraction) {
  const Values weights = clipped(target_weights(particles));
  const double size = std::min(effective_size(weights) / fraction, 1.0 * capacity());
  particles.thin(weights, 1 / size, random_);
}

void Sampler::refit(const Mixture& extras, Workers& workers) {
  thin(particles_, kKeptFraction);
  workers.checkpoint();
  Particles training = particles_;
  workers.checkpoint();
  thin(training, kTrainingFraction);
  Adapted adapted = adapt(fit_, training, target_weights(training), extras, workers);
  proposal_ = std::move(adapted.proposal);
  components_ = adapted.settled;
  proposal_used_ = false;
}

/// How many effective particles it takes to fit the mixture, and to lose no mode.
double Sampler::wanted_size() const {
  const double size = settings_.particles * (0.25 + 0.1 * climbers_.clear_modes()) +
                      components_ * (component_size(settings_.dims) + 30);
  return std::min(size, capacity() / 8.0);
}

void Sampler::start_estimate(Workers& workers) {
  stage_ = Stage::kEstimating;
  power_ = std::min(power_, 1.0);
  refit({}, workers);
  const double moment = second_moment(particles_, proposal_, workers);
  if (second_moment(particles_, Proposal(), workers) < moment) proposal_ = Proposal();
  estimate_ = Estimate(settings_.dims);
  next_size_ = patience_;
}

/// Ends the run, draws more from the same proposal, or starts afresh with a better one.
void Sampler::judge(Workers& workers) {
  thin(particles_, kKeptFraction);
  error_ = power_ == 1 ? error_from(workers) : kInfinity;
  const double count = estimate_.count();
  const bool light_tail = estimate_.tail_index() < kHeaviestTail;
  const double needed = count * std::pow(error_ / settings_.tol, 2);
  if (needed <= count && light_tail && (count >= patience_ || calls_left() == 0)) {
    outcome_ = explored_ ? Outcome::kConverged : Outcome::kUnexplored;
  } else if (calls_left() == 0) {
    outcome_ = !explored_   ? Outcome::kUnexplored
               : light_tail ? Outcome::kImprecise
                            : Outcome::kHeavyTail;
  } else if (count < patience_) {
    next_size_ = patience_ - count;
  } else if ((!light_tail || (needed > 4 * count && count * error_ * error_ > 1)) &&
             calls_left() > 2 * count) {
    patience_ = 1.5 * count;
    start_estimate(workers);
  } else {
    next_size_ = std::clamp(1.1 * needed - count, 0.2 * count, count);
  }
}

/// The draws cannot show what their proposal misses, but the particles can. Mass that was due less
/// than one draw counts as a bias, and the rest sets a floor under the variance.
double Sampler::error_from(Workers& workers) const {
  const double count = estimate_.count();
  const Values weights = particles_.weights(1);
  const Values shortfalls = particles_.shortfalls(weights, proposal_, workers);
  double moment = 0, missed = 0;
  for (Index i = 0; i < particles_.size(); ++i) {
    moment += weights[i] * std::min(shortfalls[i], count);
    missed += shortfalls[i] > count ? weights[i] : 0;
  }
  const double variance = std::max({estimate_.relative_variance(), moment - 1, 1 / count});
  return std::sqrt(variance / count + missed * missed);
}

void Sampler::cover(std::span<const double> mean, std::span<const double> covariance, Index calls) {
  settings_.max_calls = calls_ + calls;
  if (calls_left() < patience_) {
    outcome_ = Outcome::kUnexplored;
    error_ = kInfinity;
    return;
  }
  append(fit_,
         {fit_.dims, {1.0}, {mean.begin(), mean.end()}, {covariance.begin(), covariance.end()}});
  keep_regular(fit_, fit_.components() - 1);
  proposal_ = Proposal(fit_);
  proposal_used_ = false;
  estimate_ = Estimate(settings_.dims);
  next_size_ = patience_;
  outcome_ = Outcome::kRunning;
}

/// The earlier stages must leave a fifth of the budget for the estimate.
Index Sampler::calls_left() const {
  return settings_.max_calls - calls_ -
         (stage_ == Stage::kEstimating ? 0 : settings_.max_calls / 5);
}

double Sampler::progress() const {
  const double own = stage_ == Stage::kEstimating
                         ? 0.7 + 0.3 * std::min(std::pow(settings_.tol / error_, 2), 1.0)
                         : 0.7 / (1 + 0.3 * std::log(kHighestPower / power_));
  return std::max(own, static_cast<double>(calls_) / settings_.max_calls);
}

}  // namespace occamx::evidence
