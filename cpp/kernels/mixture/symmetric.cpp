#include "kernels/mixture/symmetric.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/cholesky.hpp"
#include "kernels/dense.hpp"

namespace occamx::mixture {
namespace {

/// The share of a column's variance that the earlier columns must leave unexplained.
constexpr double kSmallestPivot = 1e-12;
constexpr double kNegligibleCorrelation = 1e-9;
constexpr int kMaxSweeps = 30;

bool is_diagonal(std::span<const double> matrix, Index dims) { return std::ssize(matrix) == dims; }

/// One of Jacobi's sweeps; false if nothing was left to turn.
bool sweep(std::span<double> matrix, std::span<double> axes, Index dims, Workers& workers) {
  bool turned = false;
  for (Index p = 0; p < dims; ++p) {
    checkpoint_if_large(&workers, dims * dims);
    for (Index q = p + 1; q < dims; ++q) {
      const double a = matrix[p * dims + p], b = matrix[p * dims + q], c = matrix[q * dims + q];
      if (!((b / a) * (b / c) > kNegligibleCorrelation * kNegligibleCorrelation)) continue;
      const Rotation rotation = Rotation::zeroing(p, q, a - c, b);
      rotation.turn_matrix(matrix, dims);
      rotation.turn_axes(axes, dims);
      matrix[p * dims + q] = matrix[q * dims + p] = 0;
      turned = true;
    }
  }
  return turned;
}

}  // namespace

std::optional<double> factorize(std::span<double> matrix, Index dims) {
  if (!is_diagonal(matrix, dims)) {
    if (!cholesky(matrix, dims, {kSmallestPivot})) return std::nullopt;
    for (Index i = 0; i + 1 < dims; ++i) std::fill_n(&matrix[i * dims + i + 1], dims - i - 1, 0.0);
    return log_determinant(matrix, dims);
  }
  double total = 0;
  for (double& variance : matrix) {
    if (!(variance > 0 && std::isfinite(variance))) return std::nullopt;
    total += std::log(variance);
    variance = std::sqrt(variance);
  }
  return total;
}

void invert_factor(std::span<double> factor, Index dims) {
  if (!is_diagonal(factor, dims)) return invert_lower(factor, dims);
  for (double& value : factor) value = 1 / value;
}

bool invert(std::span<double> matrix, Index dims) {
  if (!factorize(matrix, dims)) return false;
  if (is_diagonal(matrix, dims)) {
    for (double& value : matrix) value = 1 / (value * value);
  } else {
    invert_product(matrix, dims);
  }
  return true;
}

Values identity(Index dims) {
  Values matrix(dims * dims);
  for (Index i = 0; i < dims; ++i) matrix[i * dims + i] = 1;
  return matrix;
}

void to_axes(std::span<double> matrix, std::span<const double> axes, Index dims) {
  Values half(dims * dims);
  for (Index i = 0; i < dims; ++i) {
    for (Index j = 0; j < dims; ++j) {
      add_scaled(&half[i * dims], axes[i * dims + j], &matrix[j * dims], dims);
    }
  }
  for (Index i = 0; i < dims; ++i) {
    for (Index j = 0; j <= i; ++j) {
      matrix[i * dims + j] = matrix[j * dims + i] = dot(&half[i * dims], &axes[j * dims], dims);
    }
  }
}

void from_axes(std::span<const double> variances, std::span<const double> axes,
               std::span<double> matrix) {
  const Index dims = std::ssize(variances);
  std::ranges::fill(matrix, 0.0);
  for (Index i = 0; i < dims; ++i) {
    for (Index axis = 0; axis < dims; ++axis) {
      const double* direction = &axes[axis * dims];
      add_scaled(&matrix[i * dims], variances[axis] * direction[i], direction, i + 1);
    }
    for (Index j = 0; j < i; ++j) matrix[j * dims + i] = matrix[i * dims + j];
  }
}

Rotation Rotation::zeroing(Index p, Index q, double gap, double b) {
  if (b == 0) return {p, q, 1, 0};
  const double cotangent = gap / (2 * b);  // of twice the angle
  const double tangent =
      1 / (cotangent + std::copysign(std::sqrt(1 + cotangent * cotangent), cotangent));
  const double cos = 1 / std::sqrt(1 + tangent * tangent);
  return {p, q, cos, tangent * cos};
}

void Rotation::turn_axes(std::span<double> axes, Index dims) const {
  double *first = &axes[p * dims], *second = &axes[q * dims];
  const double c = cos, s = sin;
#pragma omp simd
  for (Index j = 0; j < dims; ++j) {
    const double u = first[j], v = second[j];
    first[j] = c * u + s * v;
    second[j] = c * v - s * u;
  }
}

void Rotation::turn_matrix(std::span<double> matrix, Index dims) const {
  turn_axes(matrix, dims);
  double *first = &matrix[p * dims], *second = &matrix[q * dims];
  const double pp = cos * first[p] + sin * first[q], pq = cos * first[q] - sin * first[p];
  second[q] = cos * second[q] - sin * second[p];
  first[p] = pp;
  first[q] = second[p] = pq;
  for (Index j = 0; j < dims; ++j) {
    matrix[j * dims + p] = first[j];
    matrix[j * dims + q] = second[j];
  }
}

Values eigen(std::span<const double> matrix, std::span<double> axes, Index dims, Workers& workers) {
  Values turned(matrix.begin(), matrix.end());
  to_axes(turned, axes, dims);
  for (int count = 0; count < kMaxSweeps; ++count) {
    if (!sweep(turned, axes, dims, workers)) break;
  }
  Values values(dims);
  for (Index i = 0; i < dims; ++i) values[i] = std::max(turned[i * dims + i], 0.0);
  for (Index i = 0; i < dims; ++i) {
    const Index smallest = std::min_element(values.begin() + i, values.end()) - values.begin();
    if (smallest == i) continue;
    std::swap(values[i], values[smallest]);
    std::ranges::swap_ranges(axes.subspan(i * dims, dims), axes.subspan(smallest * dims, dims));
  }
  return values;
}

}  // namespace occamx::mixture
