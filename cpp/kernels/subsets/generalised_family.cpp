#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "kernels/cholesky.hpp"
#include "kernels/dense.hpp"
#include "kernels/glm/solver.hpp"
#include "kernels/random.hpp"
#include "kernels/subsets/family.hpp"

namespace occamx::subsets {
namespace {

constexpr double kTolerance = 1e-9;
constexpr std::size_t kMostRemembered = 1 << 18;
constexpr Index kMostGuided = 64;  // columns

double pass_work(double rows, double size) { return 500 + rows * (6 + size * (size + 6) / 16); }

/// Foretells any model's parameters from the quadratic shape of the likelihood at the full model.
class Guide {
 public:
  /// With no full model to go by, it foretells the constant one.
  explicit Guide(double intercept = 0) : intercept_(intercept) {}

  explicit Guide(const glm::Fit& full, std::vector<double> information)
      : information_(std::move(information)), pull_(full.parameters.size()) {
    const Index width = std::ssize(pull_);
    for (Index i = 0; i < width; ++i) {
      for (Index j = 0; j < i; ++j) information_[j * width + i] = information_[i * width + j];
    }
    for (Index i = 0; i < width; ++i) {
      pull_[i] = dot(&information_[i * width], full.parameters.data(), width);
    }
  }

  /// The intercept and then the slopes.
  void guess(std::span<const Index> columns, std::vector<double>& out,
             std::vector<double>& scratch) const {
    const Index size = std::ssize(columns) + 1, width = std::ssize(pull_);
    out.assign(size, 0);
    out[0] = intercept_;
    if (width == 0) return;
    const auto place = [&](Index i) { return i == 0 ? 0 : columns[i - 1] + 1; };
    scratch.resize(size * size);
    for (Index i = 0; i < size; ++i) {
      out[i] = pull_[place(i)];
      for (Index j = 0; j <= i; ++j)
        scratch[i * size + j] = information_[place(i) * width + place(j)];
    }
    cholesky(scratch, size, {kCollinear});
    solve_lower(scratch, out);
    solve_upper(scratch, out);
  }

 private:
  double intercept_ = 0;
  std::vector<double> information_, pull_;
};

struct Regression {
  glm::Problem problem;
  SlopePrior prior;
  double null_log_likelihood = 0, null_intercept = 0, null_variance = 0;
  Guide guide = Guide();
};

class GeneralisedFitter : public Fitter {
 public:
  GeneralisedFitter(const Regression& regression, Workers& workers)
      : regression_(regression),
        workers_(workers),
        solver_(regression.problem),
        slope_errors_(regression.problem.data().x.cols) {}

  double score(std::span<const int> columns) override {
    columns_.assign(columns.begin(), columns.end());
    regression_.guide.guess(columns_, guess_, covariance_);
    start_ = guess_;
    start_[0] += intercept_error_;
    for (std::size_t i = 0; i < columns.size(); ++i) start_[i + 1] += slope_errors_[columns[i]];
    fit_ = &solver_.fit(columns_, {.start = start_, .tolerance = kTolerance}, workers_);
    work += fit_->iterations * pass_work(regression_.problem.data().x.rows, columns.size());
    if (fit_->status == glm::Status::singular) return kImpossible;
    if (fit_->status == glm::Status::converged) remember_errors();
    const double gain = 2 * (fit_->log_likelihood - regression_.null_log_likelihood);
    posterior_ = regression_.prior.posterior_from_deviance(
        columns.empty() ? 0 : std::max(gain, 0.0), columns.size());
    return posterior_.log_bayes_factor;
  }

  /// Shrinks the whole fit towards the constant model, then leaves the solver's working units.
  void estimate(Estimate& out) override {
    const Index size = std::ssize(columns_), width = size + 1;
    std::vector<double> change = fit_->parameters;
    change[0] -= regression_.null_intercept;
    covariance_.resize(width * width);
    solver_.covariance(covariance_, workers_);
    to_data_units(change.data(), 1);
    for (Index i = 0; i < width; ++i) to_data_units(&covariance_[i * width], 1);
    for (Index i = 0; i < width; ++i) to_data_units(&covariance_[i], width);

    out.columns.assign(1, static_cast<int>(slope_errors_.size()));
    out.columns.insert(out.columns.end(), columns_.begin(), columns_.end());
    out.separated = fit_->status != glm::Status::converged;
    out.mean.resize(width);
    out.second.resize(width * width);
    const double shrinkage = posterior_.shrinkage;
    for (Index i = 0; i < width; ++i) out.mean[i] = shrinkage * change[i];
    out.mean[0] += regression_.null_intercept;
    const double doubt = posterior_.shrinkage_squared - shrinkage * shrinkage;
    for (Index i = 0; i < width; ++i) {
      for (Index j = 0; j <= i; ++j) {
        out.second[i * width + j] = shrinkage * covariance_[i * width + j] +
                                    doubt * change[i] * change[j] + out.mean[i] * out.mean[j];
      }
    }
    out.second[0] += (1 - shrinkage) * regression_.null_variance;
  }

 private:
  /// The guide errs alike for neighbours. A column that has left keeps its error, for its return.
  void remember_errors() {
    intercept_error_ = fit_->parameters[0] - guess_[0];
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      slope_errors_[columns_[i]] = fit_->parameters[i + 1] - guess_[i + 1];
    }
  }

  void to_data_units(double* parameters, Index stride) const {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const glm::ColumnUnits& units = regression_.problem.units()[columns_[i]];
      parameters[0] -= (parameters[(i + 1) * stride] /= units.scale) * units.centre;
    }
  }

  const Regression& regression_;
  Workers& workers_;
  glm::Solver solver_;
  const glm::Fit* fit_ = nullptr;
  Posterior posterior_{};
  std::vector<Index> columns_;
  std::vector<double> guess_, start_, covariance_, slope_errors_;
  double intercept_error_ = 0;
};

/// Refits, but remembers the score of each model under the XOR of its terms' random keys.
class GeneralisedCursor : public Cursor {
 public:
  GeneralisedCursor(const Regression& regression, const Space& space, Workers& workers)
      : fitter_(regression, workers), space_(space), keys_(space.terms()) {
    Random random(0, 0);
    for (std::uint64_t& key : keys_) key = random.bits();
  }

  double peek(std::span<const int> flips) override {
    work += 40;
    std::uint64_t key = key_;
    for (const int term : flips) key ^= keys_[term];
    if (const auto known = scores_.find(key); known != scores_.end()) return known->second;
    if (scores_.size() == kMostRemembered) scores_.clear();
    trial_ = model_;
    flip(flips, trial_);
    space_.expand(trial_, columns_);
    const double score = scores_[key] = fitter_.score(columns_);
    work += std::exchange(fitter_.work, 0);
    return score;
  }

  void move(std::span<const int> flips) override {
    for (const int term : flips) key_ ^= keys_[term];
    flip(flips, model_);
  }

 private:
  static void flip(std::span<const int> flips, std::vector<int>& model) {
    for (const int term : flips) {
      if (std::erase(model, term) == 0) model.push_back(term);
    }
  }

  GeneralisedFitter fitter_;
  const Space& space_;
  std::vector<std::uint64_t> keys_;
  std::uint64_t key_ = 0;
  std::vector<int> model_, trial_, columns_;
  std::unordered_map<std::uint64_t, double> scores_;
};

class GeneralisedFamily : public Family {
 public:
  GeneralisedFamily(const glm::Data& data, const SlopePrior& prior, Workers& workers)
      : regression_{glm::Problem(data, workers), prior} {
    glm::Solver solver(regression_.problem);
    const glm::Fit& constant = solver.fit({}, {}, workers);
    regression_.null_log_likelihood = constant.log_likelihood;
    regression_.null_intercept = constant.parameters[0];
    solver.covariance({&regression_.null_variance, 1}, workers);
    regression_.guide = Guide(regression_.null_intercept);
    if (data.x.cols > kMostGuided) return;
    std::vector<Index> all(data.x.cols);
    std::iota(all.begin(), all.end(), 0);
    const glm::Fit& full = solver.fit(all, {.tolerance = kTolerance}, workers);
    if (full.status == glm::Status::converged)
      regression_.guide = Guide(full, solver.information());
  }

  std::unique_ptr<Fitter> fitter(Workers& workers) const override {
    return std::make_unique<GeneralisedFitter>(regression_, workers);
  }

  std::unique_ptr<Cursor> cursor(const Space& space, Workers& workers) const override {
    return std::make_unique<GeneralisedCursor>(regression_, space, workers);
  }

  double fit_work(double size) const override {
    return 4000 + 3 * pass_work(regression_.problem.data().x.rows, size);
  }

 private:
  Regression regression_;
};

}  // namespace

std::unique_ptr<Family> generalised_family(bool binomial, Matrix<const double> x,
                                           std::span<const double> y,
                                           std::span<const double> weights, const SlopePrior& prior,
                                           Workers& workers) {
  const glm::Data data{binomial ? glm::Family::binomial : glm::Family::poisson, x, y, weights};
  return std::make_unique<GeneralisedFamily>(data, prior, workers);
}

}  // namespace occamx::subsets
