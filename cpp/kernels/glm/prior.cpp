#include "kernels/glm/prior.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense.hpp"

namespace occamx::glm {
namespace {

/// Makes a factor's precision the correlation matrix of its dummies, times `unit`, so that its
/// baseline does not matter. Returns that matrix's log determinant.
double correlate(std::span<const ColumnUnits> dummies, double unit, double* corner, Index stride) {
  std::vector<double> ratios;
  double baseline = 1;
  for (const ColumnUnits& dummy : dummies) {
    const double share = dummy.centre + dummy.scale * dummy.mean;
    baseline -= share;
    ratios.push_back(share / dummy.scale);
  }
  if (baseline < 1e-9) return 0;
  double log_determinant = 0, left = 1;  // of diag(1 + ratios^2) - ratios ratios'
  for (Index i = 0; i < std::ssize(ratios); ++i) {
    for (Index j = 0; j < std::ssize(ratios); ++j) {
      if (i != j) corner[i * stride + j] = -unit * ratios[i] * ratios[j];
    }
    const double square = ratios[i] * ratios[i];
    log_determinant += std::log1p(square);
    left -= square / (1 + square);
  }
  return log_determinant + std::log(left);
}

/// Fills the first `size` rows and columns, as for a model of one linear predictor.
double one_predictor(const Problem& problem, double scale, std::span<const Index> factors,
                     Index size, Matrix<double> precision) {
  const Data& data = problem.data();
  const bool ordinal = data.family == Family::ordinal;
  const Index columns = data.x.cols, slope = data.intercept;
  const Index constant = ordinal ? columns : 0, constants = ordinal ? data.classes - 1 : slope;
  const double constant_sd = std::max(kNuisanceSd, 2 * scale);
  double log_determinant = 0;
  for (Index i = 0; i < size; ++i) {
    const double sd = i >= slope && i < slope + columns           ? scale
                      : i >= constant && i < constant + constants ? constant_sd
                                                                  : kNuisanceSd;
    precision(i, i) = 1 / (sd * sd);
    log_determinant -= 2 * std::log(sd);
  }
  for (std::size_t k = 0; k < factors.size(); k += 2) {
    const Index first = factors[k], count = factors[k + 1] - first;
    log_determinant +=
        correlate(std::span(problem.units()).subspan(first, count), 1 / (scale * scale),
                  &precision(slope + first, slope + first), precision.row_stride);
  }
  // A constant at the means is itself plus these multiples of the slopes.
  std::vector<double> pulls;
  for (const ColumnUnits& units : problem.units()) {
    pulls.push_back((ordinal ? -units.mean : units.mean) / constant_sd);
  }
  for (Index i = 0; i < columns; ++i) {
    add_scaled(&precision(slope + i, slope), constants * pulls[i], pulls.data(), columns);
    for (Index k = constant; k < constant + constants; ++k) {
      precision(k, slope + i) = precision(slope + i, k) = pulls[i] / constant_sd;
    }
  }
  return log_determinant;
}

/// Even odds for classes and the overall rate for counts, with the offsets allowed for.
void centre_constants(const Problem& problem, std::span<double> mean) {
  const Data& data = problem.data();
  if (data.family == Family::poisson || data.family == Family::negative_binomial) {
    return problem.null_fit(data.x.cols, mean);
  }
  std::ranges::fill(mean, 0.0);
  if (data.family == Family::ordinal) {
    std::ranges::fill(mean.subspan(data.x.cols), problem.mean_offset(0));
  }
  for (Index k = 0; data.intercept && k < problem.predictors(); ++k) {
    mean[k * problem.width(data.x.cols)] = -problem.mean_offset(k);
  }
}

}  // namespace

double standard_prior(const Problem& problem, double scale, std::span<const Index> factors,
                      std::span<double> mean, std::span<double> precision) {
  centre_constants(problem, mean);
  const Index size = std::ssize(mean), predictors = problem.predictors(), width = size / predictors;
  const auto cells = Matrix<double>::row_major(precision.data(), size, size);
  std::ranges::fill(precision, 0.0);
  const double log_determinant = one_predictor(problem, scale, factors, width, cells);
  if (predictors == 1) return log_determinant;

  // As if every class had its own effect, so that the choice of baseline does not matter.
  const double classes = predictors + 1;
  for (Index i = size - 1; i >= 0; --i) {
    for (Index b = predictors - 1; b >= 0; --b) {
      const double contrast = 2 * ((i / width == b) - 1 / classes);
      for (Index j = 0; j < width; ++j) cells(i, b * width + j) = contrast * cells(i % width, j);
    }
  }
  return predictors * log_determinant + width * (predictors * std::log(2) - std::log(classes));
}

TargetUnits standardise_target(const Data& data, std::span<double> out) {
  const Index rows = std::ssize(out);
  double magnitude = 0;
  for (Index i = 0; i < rows; ++i) {
    out[i] = data.y[i] - (data.offset.cols ? data.offset(i, 0) : 0);
    magnitude = std::max(magnitude, std::abs(data.y[i]));
  }
  const auto average = [&](const auto& term) {
    double total = 0, weight = 0;
#pragma omp simd reduction(+ : total, weight)
    for (Index i = 0; i < rows; ++i) {
      const double share = data.weights.empty() ? 1 : data.weights[i];
      total += share * term(out[i]), weight += share;
    }
    return total / weight;
  };
  // Measuring from a value of y keeps a constant target exactly constant.
  const double first = out[0];
  const double centre = data.intercept ? first + average([&](double y) { return y - first; }) : 0;
  double reach = 0;
  for (double& y : out) reach = std::max(reach, std::abs(y -= centre));
  const auto square = [&](double y) { return (y / reach) * (y / reach); };
  const double scale = reach > 0 ? reach * std::sqrt(average(square)) : 1;
  for (double& y : out) y /= scale;
  return {centre, scale, magnitude / scale};
}

}  // namespace occamx::glm
