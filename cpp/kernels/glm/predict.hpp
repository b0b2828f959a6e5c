// What a fitted model says of new rows, in one pass over them.
#pragma once

#include <span>
#include <variant>

#include "kernels/glm/problem.hpp"

namespace occamx::glm {

/// Predictor k is constants[k] + (x - centres) . slopes[k]. An ordinal model has one row of slopes
/// and a constant for each threshold: its predictors are logit P(y > level).
struct Predictor {
  Family family;
  std::span<const double> centres, slopes, constants;
  /// For each class in the model's order, its column of the output. Empty for a regression.
  std::span<const Index> positions;
};

enum class Output {
  linear,  ///< The only predictor.
  mean,    ///< The expected y, or each class's probability.
  log_probability,
  winner,  ///< The likeliest class, in the model's order.
};

/// A dataframe's columns, each in memory of its own.
struct Columns {
  std::span<const std::variant<const double*, const std::int64_t*>> data;
  Index rows;
};

using Rows = std::variant<Matrix<const double>, Matrix<const float>, Columns>;

/// Writes `winners`, or else `out`, whose columns are contiguous. `offset` has a column for each
/// row of slopes, or none. False if some predictor was not finite, as when x is not.
bool predict(const Predictor& predictor, const Rows& x, Matrix<const double> offset, Output output,
             std::span<double> out, std::span<Index> winners, Workers& workers);

}  // namespace occamx::glm
