#include "kernels/glm/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "kernels/dense.hpp"
#include "kernels/glm/block.hpp"

namespace occamx::glm {
namespace {

constexpr Index kMedianSample = 15;
constexpr Index kSurveyBlocksPerTask = 16;
constexpr double kRoundingNoise = 1e-15;
constexpr double kLargestSquarable = 1e100;

double rough_median(Matrix<const double> x, Index column) {
  double sample[kMedianSample];
  const Index count = std::min(kMedianSample, x.rows);
  for (Index i = 0; i < count; ++i) sample[i] = x(i * x.rows / count, column);
  std::nth_element(sample, sample + count / 2, sample + count);
  return sample[count / 2];
}

/// Of each column, in the problem's present units.
std::vector<Moments> column_moments(const Problem& problem, Workers& workers) {
  const Data& data = problem.data();
  std::vector<Index> columns(data.x.cols);
  std::iota(columns.begin(), columns.end(), 0);
  std::vector<Block> blocks(workers.threads());
  std::vector<std::vector<Moments>> partial(workers.threads());
  std::vector<Moments> total(columns.size());
  constexpr Index kTaskRows = kSurveyBlocksPerTask * kBlockRows;
  workers.reduce(
      ceil_div(data.x.rows, kTaskRows), 0.25 * data.x.rows * data.x.cols,
      [&](Index task, int worker) {
        Block& block = blocks[worker];
        block.select(problem, columns, false);
        partial[worker].assign(columns.size(), {});
        const Index end = std::min(data.x.rows, (task + 1) * kTaskRows);
        for (Index first = task * kTaskRows; first < end; first += kBlockRows) {
          block.load(first);
          block.add_moments(partial[worker].data());
        }
      },
      [&](Index, int worker) {
        for (Index j : columns) total[j].add(partial[worker][j]);
      });
  return total;
}

double weighted_sum(const Data& data, const auto& term) {
  double total = 0;
  for (Index i = 0; i < data.x.rows; ++i) {
    total += (data.weights.empty() ? 1 : data.weights[i]) * term(i);
  }
  return total;
}

/// log of the weighted sum of exp(offset).
double log_exposure(const Data& data) {
  double peak = data.offset(0, 0);
  for (Index i = 0; i < data.x.rows; ++i) peak = std::max(peak, data.offset(i, 0));
  const auto exposure = [&](Index i) { return std::exp(data.offset(i, 0) - peak); };
  return peak + std::log(weighted_sum(data, exposure));
}

}  // namespace

Problem::Problem(const Data& data, std::vector<ColumnUnits> units)
    : data_(data), units_(std::move(units)) {
  survey_target();
}

Problem::Problem(const Data& data, Workers& workers)
    : Problem(data, std::vector<ColumnUnits>(data.x.cols)) {
  survey_columns(workers);
}

Index Problem::parameters(Index columns) const {
  const Index thresholds = data_.family == Family::ordinal ? data_.classes - 1 : 0;
  return predictors() * width(columns) + thresholds + (data_.family == Family::negative_binomial);
}

void Problem::null_fit(Index columns, std::span<double> parameters) const {
  std::ranges::fill(parameters, 0.0);
  if (data_.family == Family::ordinal) {
    std::ranges::copy(null_constants_, parameters.begin() + columns);
  } else if (data_.intercept) {
    for (Index k = 0; k < predictors(); ++k) parameters[k * width(columns)] = null_constants_[k];
  }
}

double Problem::mean_offset(Index k) const {
  if (data_.offset.cols == 0) return 0;
  return weighted_sum(data_, [&](Index i) { return data_.offset(i, k); }) / total_weight_;
}

void Problem::restate(std::span<double> values, std::span<double> covariance,
                      std::span<double> errors, double target_scale) const {
  const Index count = std::ssize(values), columns = data_.x.cols, slope = data_.intercept;
  const bool ordinal = data_.family == Family::ordinal;
  std::vector<double> origin, unit(count, target_scale);
  for (const ColumnUnits& units : units_)
    origin.push_back((ordinal ? 1 : -1) * units.centre / units.scale);
  const auto each_constant = [&](const auto& visit) {  // with the first slope of its predictor
    for (Index k = 0; data_.intercept && k < predictors(); ++k)
      visit(k * width(columns), k * width(columns) + 1);
    for (Index k = columns; ordinal && k < count; ++k) visit(k, 0);
  };
  const auto move_origin = [&](double* row) {
    each_constant(
        [&](Index at, Index slopes) { row[at] += dot(origin.data(), row + slopes, columns); });
  };
  const auto row = [&](Index i) { return covariance.data() + i * count; };
  move_origin(values.data());
  for (Index i = 0; i < count; ++i) move_origin(row(i));
  each_constant([&](Index at, Index slopes) {
    for (Index j = 0; j < columns; ++j) add_scaled(row(at), origin[j], row(slopes + j), count);
  });

  for (Index k = 0; k < predictors(); ++k) {
    for (Index j = 0; j < columns; ++j) unit[k * width(columns) + slope + j] /= units_[j].scale;
  }
  for (Index i = 0; i < count; ++i) {
    values[i] *= unit[i];
    errors[i] = std::sqrt(row(i)[i]) * unit[i];
    for (Index j = 0; j < count; ++j) row(i)[j] = row(i)[j] * unit[j] * unit[i];
  }
}

void Problem::survey_target() {
  total_weight_ =
      data_.weights.empty() ? data_.x.rows : weighted_sum(data_, [](Index) { return 1; });
  // A class or a total of zero has no finite log; the solver then finds the separation.
  const auto log_weight = [&](double weight) {
    return std::log(weight > 0 ? weight : 0.5 * total_weight_ / data_.x.rows);
  };

  if (data_.family == Family::gaussian) {
    const double total = weighted_sum(data_, [&](Index i) { return data_.y[i]; });
    null_constants_ = {total / total_weight_ - mean_offset(0)};
    return;
  }
  if (data_.family == Family::poisson || data_.family == Family::negative_binomial) {
    counts_ = CountTable(data_.y, data_.weights);
    const double exposure = data_.offset.cols ? log_exposure(data_) : std::log(total_weight_);
    null_constants_ = {log_weight(counts_.total()) - exposure};
    return;
  }
  class_weights_.resize(data_.classes);
  for (Index i = 0; i < data_.x.rows; ++i) {
    class_weights_[static_cast<Index>(data_.y[i])] += data_.weights.empty() ? 1 : data_.weights[i];
  }
  const double ordinal_offset = data_.family == Family::ordinal ? mean_offset(0) : 0;
  double below = 0;
  for (Index k = 0; k + 1 < data_.classes; ++k) {
    below += class_weights_[k];
    null_constants_.push_back(
        data_.family == Family::ordinal
            ? log_weight(below) - log_weight(total_weight_ - below) + ordinal_offset
            : log_weight(class_weights_[k + 1]) - log_weight(class_weights_[0]) - mean_offset(k));
  }
}

void Problem::survey_columns(Workers& workers) {
  const bool centred = data_.intercept || data_.family == Family::ordinal;
  for (Index j = 0; centred && j < data_.x.cols; ++j) units_[j].centre = rough_median(data_.x, j);

  std::vector<Moments> moments = column_moments(*this, workers);
  bool rescaled = false;
  for (Index j = 0; j < data_.x.cols; ++j) {
    const double reach = moments[j].reach;
    if (reach > kLargestSquarable || (std::isnormal(reach) && reach < 1 / kLargestSquarable)) {
      units_[j].scale = reach;
      rescaled = true;
    }
  }
  if (rescaled) moments = column_moments(*this, workers);

  for (Index j = 0; j < data_.x.cols; ++j) {
    if (!std::isfinite(moments[j].squares)) {
      throw std::invalid_argument("X has a column whose spread is not finite");
    }
    ColumnUnits& units = units_[j];
    const double mean = centred ? moments[j].sum / total_weight_ : 0;
    const double spread = std::sqrt(moments[j].squares / total_weight_ - mean * mean);
    const bool varies = moments[j].reach * units.scale > kRoundingNoise * std::abs(units.centre);
    units = varies && spread > 0 ? ColumnUnits{units.centre, units.scale * spread, mean / spread,
                                               moments[j].reach / spread}
                                 : ColumnUnits{units.centre, 1, 0, 0};
  }
}

}  // namespace occamx::glm
