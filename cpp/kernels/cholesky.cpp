#include "kernels/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense.hpp"

namespace occamx {
namespace {

constexpr Index kRowsTogether = 4;
constexpr Index kLarge = 128;

void checkpoint(Workers* workers, Index size) {
  if (workers && size >= kLarge) workers->checkpoint();
}

/// Solves for entry j, given those before it and row j of L. A diagonal that is not positive gives
/// 0.
inline void substitute(const double* row, Index j, double* vector) {
  // The reciprocal does not wait for the entries before it, as a division would.
  vector[j] = row[j] > 0 ? (vector[j] - dot(row, vector, j)) * (1 / row[j]) : 0;
}

}  // namespace

bool cholesky(std::span<double> matrix, Index size, PivotFloor floor, Workers* workers,
              std::span<double> shares) {
  bool regular = true;
  for (Index i = 0; i < size; ++i) {
    double* row = &matrix[i * size];
    // Each entry of a row waits for the last, so a few rows advance together as far as they can.
    const Index first = i - i % kRowsTogether, end = std::min(first + kRowsTogether, size);
    for (Index j = 0; i == first && j < first; ++j) {
      for (Index k = first; k < end; ++k) substitute(&matrix[j * size], j, &matrix[k * size]);
    }
    for (Index j = first; j < i; ++j) substitute(&matrix[j * size], j, row);
    const double pivot = row[i] - dot(row, row, i);
    const double least = std::max(floor.absolute, floor.share * std::abs(row[i]));
    if (!shares.empty()) shares[i] = pivot > floor.absolute ? pivot / row[i] : 0;
    regular &= pivot > least;
    row[i] =
        pivot > least ? std::sqrt(pivot) : -std::sqrt(least);  // the sign marks it until the end
    checkpoint(workers, size);
  }
  if (!regular) {
    for (Index i = 0; i < size; ++i) matrix[i * size + i] = std::abs(matrix[i * size + i]);
  }
  return regular;
}

double log_determinant(std::span<const double> lower, Index size) {
  double total = 0;
  for (Index i = 0; i < size; ++i) total += std::log(lower[i * size + i]);
  return 2 * total;
}

void solve_lower(std::span<const double> lower, std::span<double> vector) {
  const Index size = std::ssize(vector);
  for (Index i = 0; i < size; ++i) substitute(&lower[i * size], i, vector.data());
}

void solve_upper(std::span<const double> lower, std::span<double> vector) {
  const Index size = std::ssize(vector);
  for (Index i = size - 1; i >= 0; --i) {
    const double* row = &lower[i * size];
    vector[i] *= 1 / row[i];
    add_scaled(vector.data(), -vector[i], row, i);
  }
}

void invert_lower(std::span<double> lower, Index size, Workers* workers) {
  for (Index i = 0; i < size; ++i) {
    double* row = &lower[i * size];
    row[i] = 1 / row[i];
    for (Index j = 0; j < i; ++j) {
      const double scale = -row[j] * row[i];
      row[j] = 0;
      add_scaled(row, scale, &lower[j * size], j + 1);
    }
    checkpoint(workers, size);
  }
}

void invert_product(std::span<double> lower, Index size, Workers* workers) {
  // Row j of the upper triangle becomes column j of inv(L), so that every sum runs along rows. The
  // diagonal, which the two triangles share, holds reciprocals from here on.
  const auto at = [&](Index i, Index j) { return &lower[i * size + j]; };
  for (Index i = 0; i < size; ++i) {
    const double reciprocal = *at(i, i) = 1 / *at(i, i);
    for (Index j = 0; j < i; ++j) *at(j, i) = -dot(at(i, j), at(j, j), i - j) * reciprocal;
    checkpoint(workers, size);
  }
  for (Index j = 0; j < size; ++j) {
    for (Index i = j; i < size; ++i) *at(i, j) = *at(j, i) = dot(at(j, i), at(i, i), size - i);
    checkpoint(workers, size);
  }
}

}  // namespace occamx
