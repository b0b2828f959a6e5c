#include "kernels/glm/likelihood.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/elementwise.hpp"
#include "kernels/glm/block.hpp"

namespace occamx::glm {
namespace {

/// A pass is cut into about kTasks, if their lengths then lie within these bounds.
constexpr double kTasks = 8, kShortTaskNanoseconds = 15'000, kLongTaskNanoseconds = 50'000;
/// Clearing and merging a task's Hessian costs as much as some dozens of rows.
constexpr Index kLeastHessianBlocks = 2;
/// Stands for the infinite outer thresholds, where a true infinity would meet a zero weight.
constexpr double kFarAway = 1e100;
/// Past this a negative binomial's log-likelihood is linear, and stays finite where exp would not.
constexpr double kLargestLogMean = 300;

/// An ordinal class has probability expit(upper) expit(-lower) (1 - exp(lower - upper)). The last
/// factor is the same for all of its rows, so it is added here, once.
void add_threshold_gaps(const Problem& problem, std::span<const double> parameters,
                        Derivatives& out) {
  const Index size = std::ssize(parameters), classes = problem.data().classes;
  for (Index middle = 1; middle + 1 < classes; ++middle) {
    const Index upper = size - (classes - 1) + middle, lower = upper - 1;
    const double gap = parameters[upper] - parameters[lower];
    const double weight = problem.class_weights()[middle], slope = 1 / std::expm1(gap);
    const double curvature = weight * slope * (1 + slope);
    out.value += weight * std::log(-std::expm1(-gap));
    out.gradient[upper] += weight * slope;
    out.gradient[lower] -= weight * slope;
    if (out.information.empty()) continue;
    out.information[upper * size + upper] += curvature;
    out.information[lower * size + lower] += curvature;
    out.information[upper * size + lower] -= curvature;
  }
}

void add_gamma_terms(const CountTable& counts, double log_theta, Derivatives& out) {
  const Curve rising = counts.log_rising(std::exp(log_theta));
  out.value += rising.value;
  out.gradient.back() += rising.slope;
  if (!out.information.empty()) out.information.back() -= rising.bend;
}

/// The part shared by two classes is symmetric, so a pass fills only its lower triangle.
void mirror_class_pairs(Index predictors, Index width, Derivatives& out) {
  const Index size = predictors * width;
  for (Index a = 1; a < predictors; ++a) {
    for (Index b = 0; b < a; ++b) {
      double* pair = out.information.data() + (a * size + b) * width;
      for (Index i = 0; i < width; ++i) {
        for (Index j = 0; j < i; ++j) pair[j * size + i] = pair[i * size + j];
      }
    }
  }
}

}  // namespace

void Derivatives::reset(Index parameters, bool with_information) {
  value = 0;
  gradient.assign(parameters, 0);
  information.assign(with_information ? parameters * parameters : 0, 0);
}

void Derivatives::add(const Derivatives& other) {
  value += other.value;
  for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] += other.gradient[i];
  for (std::size_t i = 0; i < other.information.size(); ++i) information[i] += other.information[i];
}

/// One worker's sums over its rows. Scores and curvatures carry the rows' weights.
class Likelihood::Pass {
 public:
  explicit Pass(const Problem& problem) : problem_(problem), eta_(problem.predictors()) {}

  const Derivatives& sums() const { return sums_; }

  void sum(std::span<const Index> columns, std::span<const double> parameters, Information kind,
           Index begin, Index end, Workers& workers) {
    parameters_ = parameters;
    kind_ = kind;
    sums_.reset(size(), informs());
    block_.select(problem_, columns, informs());
    for (Index first = begin; first < end; first += kBlockRows) {
      block_.load(first);
      for (Index k = 0; k < problem_.predictors(); ++k) {
        block_.predict(parameters.data() + k * block_.width(), k, eta_[k]);
      }
      add_block(workers);
      if (size() > kBlockRows) workers.checkpoint();
    }
  }

 private:
  Index size() const { return std::ssize(parameters_); }
  bool informs() const { return kind_ != Information::none; }
  double* information(Index row, Index column) {
    return sums_.information.data() + row * size() + column;
  }
  std::span<double> rows_of(Strip& strip) const {
    return {strip.values, static_cast<std::size_t>(block_.rows())};
  }
  void each_row(const auto& body) const {
    const Index rows = block_.rows();
#pragma omp simd
    for (Index i = 0; i < rows; ++i) body(i);
  }

  void add_block(Workers& workers) {
    const Family family = problem_.data().family;
    if (family == Family::multinomial) return multinomial(workers);
    if (family == Family::gaussian) gaussian();
    if (family == Family::binomial) binomial();
    if (family == Family::poisson) poisson();
    if (family == Family::negative_binomial) negative_binomial();
    if (family == Family::ordinal) ordinal();
    block_.add_products(score_, sums_.gradient.data());
    if (informs()) block_.add_gram(curvature_, sums_.information.data(), size());
  }

  /// Adds log expit(margin), and writes its derivatives in the margin.
  void logistic(const Strip& margin, Strip& score, Strip& curvature) {
    const double* weights = block_.weights();
    Strip odds, linear;
    each_row([&](Index i) { odds[i] = -std::abs(margin[i]); });
    exp_in_place(rows_of(odds));
    each_row([&](Index i) {
      const double smaller = odds[i], likelier = 1 / (1 + smaller);
      const double weighted = weights[i] * likelier;
      score[i] = weighted * (margin[i] > 0 ? smaller : 1);
      curvature[i] = weighted * likelier * smaller;
      linear[i] = margin[i] > 0 ? 0 : margin[i];
      odds[i] = 1 + smaller;
    });
    sums_.value += block_.weighted_sum(linear) - block_.weighted_log_sum(odds);
  }

  /// Without its constant, so that twice the value is minus the residual sum of squares.
  void gaussian() {
    const double *y = block_.y(), *weights = block_.weights(), *eta = eta_[0];
    Strip squares;
    each_row([&](Index i) {
      const double residual = y[i] - eta[i];
      squares[i] = residual * residual;
      score_[i] = weights[i] * residual;
      curvature_[i] = weights[i];
    });
    sums_.value -= 0.5 * block_.weighted_sum(squares);
  }

  void binomial() {
    const double* y = block_.y();
    Strip& margin = eta_[0];
    each_row([&](Index i) { margin[i] *= 2 * y[i] - 1; });
    logistic(margin, score_, curvature_);
    each_row([&](Index i) { score_[i] *= 2 * y[i] - 1; });
  }

  void poisson() {
    const double *y = block_.y(), *weights = block_.weights(), *eta = eta_[0];
    Strip mean = eta_[0], terms;
    exp_in_place(rows_of(mean));
    each_row([&](Index i) {
      terms[i] = y[i] * eta[i] - mean[i];
      score_[i] = weights[i] * (y[i] - mean[i]);
      curvature_[i] = weights[i] * mean[i];
    });
    sums_.value += block_.weighted_sum(terms);
  }

  void negative_binomial() {
    const double *y = block_.y(), *weights = block_.weights(), *eta = eta_[0];
    const double theta = std::exp(parameters_.back()), alpha = 1 / theta;
    const double observed = kind_ == Information::observed;
    Strip mean, logs, terms, cross, theta_score, theta_curvature;
    each_row([&](Index i) { mean[i] = eta[i] < kLargestLogMean ? eta[i] : kLargestLogMean; });
    exp_in_place(rows_of(mean));
    each_row([&](Index i) { logs[i] = 1 + alpha * mean[i]; });
    log_in_place(rows_of(logs));
    each_row([&](Index i) {
      const double excess = alpha * mean[i], inflation = 1 + excess, shrink = 1 / inflation;
      const double beyond = eta[i] < kLargestLogMean ? 0 : eta[i] - kLargestLogMean;
      const double log1p = logs[i] + (excess - (inflation - 1)) * shrink + beyond;
      const double share = excess * shrink, total = y[i] + theta;
      terms[i] = y[i] * eta[i] - total * log1p;
      score_[i] = weights[i] * (y[i] - mean[i]) * shrink;
      const double ratio = observed * (alpha * total * shrink) + (1 - observed);
      curvature_[i] = weights[i] * mean[i] * shrink * ratio;
      cross[i] = -observed * score_[i] * share;
      theta_score[i] = total * share - theta * log1p;
      theta_curvature[i] = theta * (log1p - 2 * share) + total * share * shrink;
    });
    sums_.value += block_.weighted_sum(terms);
    sums_.gradient.back() += block_.weighted_sum(theta_score);
    if (!informs()) return;
    sums_.information.back() += block_.weighted_sum(theta_curvature);
    block_.add_products(cross, information(size() - 1, 0));
  }

  void ordinal() {
    const double *y = block_.y(), *eta = eta_[0], *thresholds = &parameters_[block_.width()];
    const Index count = problem_.data().classes - 1;
    Strip upper, lower, upper_score, lower_score, upper_curvature, lower_curvature;
    each_row([&](Index i) { upper[i] = lower[i] = kFarAway; });
    for (Index k = 0; k < count; ++k) {
      const double below = k, above = k + 1, threshold = thresholds[k];
      each_row([&](Index i) {
        const double margin = threshold - eta[i];
        upper[i] = y[i] == below ? margin : upper[i];
        lower[i] = y[i] == above ? -margin : lower[i];
      });
    }
    logistic(upper, upper_score, upper_curvature);
    logistic(lower, lower_score, lower_curvature);

    for (Index k = 0; k < count; ++k) {
      const double below = k, above = k + 1;
      each_row([&](Index i) {
        const double caps = y[i] == below ? 1 : 0, floors = y[i] == above ? 1 : 0;
        score_[i] = caps * upper_score[i] - floors * lower_score[i];
        curvature_[i] = -caps * upper_curvature[i] - floors * lower_curvature[i];
      });
      const Index at = block_.width() + k;
      sums_.gradient[at] += block_.sum(score_);
      if (!informs()) continue;
      *information(at, at) -= block_.sum(curvature_);
      block_.add_products(curvature_, information(at, 0));
    }
    each_row([&](Index i) {
      score_[i] = lower_score[i] - upper_score[i];
      curvature_[i] = lower_curvature[i] + upper_curvature[i];
    });
  }

  /// Adds the log-probabilities of the observed classes, and turns `eta_` into probabilities.
  void softmax() {
    const double* y = block_.y();
    Strip peak = {}, observed = {}, total;
    double code = 0;
    for (const Strip& eta : eta_) {
      ++code;
      each_row([&](Index i) {
        const double value = eta[i];
        peak[i] = value > peak[i] ? value : peak[i];
        observed[i] += y[i] == code ? value : 0;
      });
    }
    each_row([&](Index i) {
      observed[i] -= peak[i];
      total[i] = -peak[i];
    });
    exp_in_place(rows_of(total));
    for (Strip& eta : eta_) {
      each_row([&](Index i) { eta[i] -= peak[i]; });
      exp_in_place(rows_of(eta));
      each_row([&](Index i) { total[i] += eta[i]; });
    }
    Strip inverse;
    each_row([&](Index i) { inverse[i] = 1 / total[i]; });
    for (Strip& eta : eta_) each_row([&](Index i) { eta[i] *= inverse[i]; });
    sums_.value += block_.weighted_sum(observed) - block_.weighted_log_sum(total);
  }

  void multinomial(Workers& workers) {
    softmax();
    const double *y = block_.y(), *weights = block_.weights();
    const Index width = block_.width();
    for (Index a = 0; a < problem_.predictors(); ++a) {
      const double *first = eta_[a], code = a + 1;
      each_row([&](Index i) { score_[i] = weights[i] * ((y[i] == code ? 1 : 0) - first[i]); });
      block_.add_products(score_, sums_.gradient.data() + a * width);
      for (Index b = 0; b <= a && informs(); ++b) {
        const double *second = eta_[b], same = a == b;
        each_row([&](Index i) { curvature_[i] = weights[i] * first[i] * (same - second[i]); });
        block_.add_gram(curvature_, information(a * width, b * width), size());
      }
      workers.checkpoint();
    }
  }

  const Problem& problem_;
  std::span<const double> parameters_;
  Information kind_ = Information::none;
  Derivatives sums_;
  Block block_;
  std::vector<Strip> eta_;
  Strip score_, curvature_;
};

Likelihood::Likelihood(const Problem& problem) : problem_(problem) {}
Likelihood::Likelihood(Likelihood&&) noexcept = default;
Likelihood::~Likelihood() = default;

void Likelihood::evaluate(std::span<const Index> columns, std::span<const double> parameters,
                          Information kind, Derivatives& out, Workers& workers) {
  const Data& data = problem_.data();
  const Index size = std::ssize(parameters);
  const bool informs = kind != Information::none;
  const double row_nanoseconds = 2 + size / 6.0 + informs * size * (0.2 + size / 80.0);
  const double task_nanoseconds = std::clamp(row_nanoseconds * data.x.rows / kTasks,
                                             kShortTaskNanoseconds, kLongTaskNanoseconds);
  const Index task_rows =
      kBlockRows * std::max<Index>(informs ? kLeastHessianBlocks : 1,
                                   task_nanoseconds / (row_nanoseconds * kBlockRows));
  passes_.resize(workers.threads());
  const auto sum_task = [&](Index task, int worker) {
    if (!passes_[worker]) passes_[worker] = std::make_unique<Pass>(problem_);
    const Index end = std::min(data.x.rows, (task + 1) * task_rows);
    passes_[worker]->sum(columns, parameters, kind, task * task_rows, end, workers);
  };
  out.reset(size, informs);
  const Index tasks = ceil_div(data.x.rows, task_rows);
  if (informs) {
    workers.reduce(tasks, row_nanoseconds * data.x.rows, sum_task,
                   [&](Index, int worker) { out.add(passes_[worker]->sums()); });
  } else {  // gradients are small enough to keep, so that no thread waits for its turn
    parts_.resize(tasks);
    workers.for_each(tasks, row_nanoseconds * data.x.rows, [&](Index task, int worker) {
      sum_task(task, worker);
      parts_[task] = passes_[worker]->sums();
    });
    for (const Derivatives& part : parts_) out.add(part);
  }

  out.value -= problem_.counts().log_factorials();
  if (data.family == Family::ordinal) add_threshold_gaps(problem_, parameters, out);
  if (data.family == Family::negative_binomial) {
    add_gamma_terms(problem_.counts(), parameters.back(), out);
  }
  if (informs) mirror_class_pairs(problem_.predictors(), problem_.width(std::ssize(columns)), out);
}

}  // namespace occamx::glm
