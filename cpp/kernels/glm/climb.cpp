#include "kernels/glm/climb.hpp"

#include <cmath>
#include <numeric>

#include "kernels/dense.hpp"

namespace occamx::glm {
namespace {

/// A Hessian costs about one gradient for this many parameters, and several more must follow it.
constexpr double kParametersPerGradient = 12;
constexpr double kGradientsAfterHessian = 12;
/// The pace is judged over this many steps, since single ones are erratic.
constexpr Index kPaceSteps = 4;
/// Beyond this pace, the gain that a step promises understates what is left.
constexpr double kFastFall = 0.05;

using Vector = std::vector<double>;

/// A step, the gradient's fall along it, and their product.
struct Secant {
  Vector step, fall;
  double curvature;
};

Vector quasi_newton_step(Vector step, const std::vector<Secant>& secants,
                         const Preconditioner& precondition) {
  Vector shares(secants.size());
  for (Index k = std::ssize(secants) - 1; k >= 0; --k) {
    shares[k] = dot(secants[k].step, step) / secants[k].curvature;
    add_scaled(step.data(), -shares[k], secants[k].fall.data(), std::ssize(step));
  }
  precondition(step);
  if (!secants.empty()) {
    Vector guess = secants.back().fall;
    precondition(guess);
    const double stretch = secants.back().curvature / dot(guess, secants.back().fall);
    for (double& entry : step) entry *= stretch;
  }
  for (Index k = 0; k < std::ssize(secants); ++k) {
    add_scaled(step.data(), shares[k] - dot(secants[k].fall, step) / secants[k].curvature,
               secants[k].step.data(), std::ssize(step));
  }
  return step;
}

/// Whether the gains fall too slowly to reach `enough` within `budget` more steps.
bool is_slow(const Vector& gains, double enough, double budget) {
  if (std::ssize(gains) <= kPaceSteps) return false;
  const double pace = gains.back() / gains.end()[-1 - kPaceSteps];
  return gains.back() * std::pow(pace, budget / kPaceSteps) > enough;
}

}  // namespace

bool climb(Likelihood& likelihood, std::span<const Index> columns, const Prior& prior,
           const Preconditioner& precondition, double enough, Vector& position, Workers& workers) {
  Derivatives here, there;
  Vector pull, gains;
  const auto evaluate = [&](const Vector& at, Derivatives& out) {
    likelihood.evaluate(columns, at, Information::none, out, workers);
    out.value -= prior.penalty(at, pull);
    add_scaled(out.gradient.data(), -1, pull.data(), std::ssize(out.gradient));
    workers.checkpoint();
  };
  evaluate(position, here);

  const double budget = kGradientsAfterHessian + position.size() / kParametersPerGradient;
  std::vector<Secant> secants;
  double length = 1;
  for (int pass = 0; pass < 2 * budget; ++pass) {
    Vector step = quasi_newton_step(here.gradient, secants, precondition);
    const double gain = dot(step, here.gradient) / 2;
    if (!std::isfinite(gain)) return false;
    for (double& entry : step) entry *= length;
    Vector next = position;
    add_scaled(next.data(), 1, step.data(), std::ssize(next));
    if (length == 1) {
      const double fall = gain / (gains.empty() ? std::abs(here.value) : gains.back());
      if (gain * (fall < kFastFall ? fall : 1 / kFastFall) < enough) {
        position = std::move(next);
        return true;
      }
      gains.push_back(gain);
      if (is_slow(gains, enough, budget)) return false;
    }

    evaluate(next, there);
    // Judged by slopes, since the last gains are lost in the rounding of the values.
    if (!std::isfinite(there.value) || !(dot(step, there.gradient) > -2 * length * gain)) {
      length /= 4;
      continue;
    }
    add_scaled(here.gradient.data(), -1, there.gradient.data(), std::ssize(here.gradient));
    if (const double curvature = dot(step, here.gradient); curvature > 0) {
      secants.push_back({std::move(step), here.gradient, curvature});
    }
    position = std::move(next);
    std::swap(here, there);
    length = 1;
  }
  return false;
}

}  // namespace occamx::glm
