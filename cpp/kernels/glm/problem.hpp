// The data of a generalised linear model, surveyed once for any number of fits.
//
// Nothing is copied. Fits see column j in working units, (x - centre) / scale, and the parameters
// are in those units too. For each linear predictor they are the intercept, if any, and a slope a
// column; then come the thresholds of an ordinal model, or log theta of a negative binomial.
#pragma once

#include <span>
#include <vector>

#include "kernels/glm/count_table.hpp"
#include "kernels/matrix.hpp"
#include "kernels/workers.hpp"

namespace occamx::glm {

/// The Gaussian has variance 1. The multinomial has a predictor for each class but the first.
enum class Family { gaussian, binomial, poisson, negative_binomial, multinomial, ordinal };

/// Views of finite numbers, which must outlive the problem.
struct Data {
  Family family;
  /// Without a constant column. Column-major order is fastest when fits take few of its columns.
  Matrix<const double> x;
  /// Classes are coded from 0 up; counts are whole numbers.
  std::span<const double> y;
  /// Positive frequencies, or empty for ones.
  std::span<const double> weights = {};
  /// A column a predictor, or no columns.
  Matrix<const double> offset = {};
  Index classes = 2;
  /// False for an ordinal model, whose thresholds stand in for it.
  bool intercept = true;
};

struct ColumnUnits {
  /// Near the median, so that an outlier cannot make the other rows look alike; 0 if the model has
  /// no constant term.
  double centre = 0;
  /// The standard deviation; the root mean square if the model has no constant term.
  double scale = 1;
  /// The weighted mean in working units; 0 if the model has no constant term.
  double mean = 0;
  /// The largest magnitude in working units. It is 0 for a constant column, which reads as zeros.
  double reach = 1;
};

/// Immutable, so threads may share one.
class Problem {
 public:
  /// Throws std::invalid_argument if x is not finite.
  Problem(const Data& data, Workers& workers);
  /// Other rows in the units of an existing problem.
  Problem(const Data& data, std::vector<ColumnUnits> units);

  const Data& data() const { return data_; }
  const std::vector<ColumnUnits>& units() const { return units_; }
  double total_weight() const { return total_weight_; }
  const std::vector<double>& class_weights() const { return class_weights_; }
  const CountTable& counts() const { return counts_; }

  Index predictors() const { return data_.family == Family::multinomial ? data_.classes - 1 : 1; }
  /// The parameters of one predictor.
  Index width(Index columns) const { return columns + data_.intercept; }
  Index parameters(Index columns) const;

  /// The best fit with all slopes zero, or a guess at it when there are offsets.
  void null_fit(Index columns, std::span<double> parameters) const;
  double mean_offset(Index predictor) const;

  /// Turns coefficients on all columns, and their covariance, into the units of x and of a target
  /// that was divided by `target_scale`. The errors stay finite where the covariance overflows.
  void restate(std::span<double> values, std::span<double> covariance, std::span<double> errors,
               double target_scale) const;

 private:
  void survey_target();
  void survey_columns(Workers& workers);

  Data data_;
  std::vector<ColumnUnits> units_;
  double total_weight_ = 0;
  std::vector<double> class_weights_;
  CountTable counts_;
  std::vector<double> null_constants_;  // the intercepts or thresholds of null_fit
};

}  // namespace occamx::glm
