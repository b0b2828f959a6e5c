#include "kernels/qr.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense.hpp"

namespace occamx {
namespace {

constexpr Index kRowsPerBlock = 64 * kPanelRows;
constexpr Index kWide = 512;

/// Folds a panel into the triangle `r` by Householder reflections, destroying it.
void absorb(double* r, Index width, double* panel, Workers& workers) {
  for (Index j = 0; j < width; ++j) {
    if (width - j > kWide) workers.checkpoint();
    const double* pivot = panel + j * kPanelRows;
    const double squares = dot(pivot, pivot, kPanelRows);
    if (squares < 1e-200) continue;
    double* row = r + j * width;
    const double diagonal = -std::copysign(std::sqrt(row[j] * row[j] + squares), row[j]);
    const double head = row[j] - diagonal;
    const double scale = 1 / (diagonal * head);
    row[j] = diagonal;
    for (Index k = j + 1; k < width; ++k) {
      double* column = panel + k * kPanelRows;
      const double factor = (head * row[k] + dot(pivot, column, kPanelRows)) * scale;
      row[k] += factor * head;
      add_scaled(column, factor, pivot, kPanelRows);
    }
  }
}

void absorb_rows(std::vector<double>& r, Index width, Index begin, Index end, const FillPanel& fill,
                 Workers& workers) {
  // As vectors, because stores that straddle cache lines are much slower.
  std::vector<simd::Doubles> storage(width * kPanelRows / simd::kLanes<double>);
  double* panel = reinterpret_cast<double*>(storage.data());
  for (Index first = begin; first < end; first += kPanelRows) {
    workers.checkpoint();
    const Index count = std::min(kPanelRows, end - first);
    if (count < kPanelRows) std::fill_n(panel, width * kPanelRows, 0.0);
    fill(panel, first, count);
    absorb(r.data(), width, panel, workers);
  }
}

FillPanel copy_from(Matrix<const double> matrix) {
  return [=](double* panel, Index first, Index count) {
    for (Index k = 0; k < matrix.cols; ++k) {
      for (Index i = 0; i < count; ++i) panel[k * kPanelRows + i] = matrix(first + i, k);
    }
  };
}

}  // namespace

std::vector<double> qr_triangle(Index rows, Index width, const FillPanel& fill, Workers& workers) {
  std::vector<double> total(width * width);
  std::vector<std::vector<double>> parts(workers.threads());
  const auto factorise_block = [&](Index block, int worker) {
    parts[worker].assign(width * width, 0.0);
    const Index first = block * kRowsPerBlock;
    absorb_rows(parts[worker], width, first, std::min(first + kRowsPerBlock, rows), fill, workers);
  };
  const auto merge = [&](Index block, int worker) {
    if (block == 0) return total.swap(parts[worker]);
    const auto part = Matrix<const double>::row_major(parts[worker].data(), width, width);
    absorb_rows(total, width, 0, width, copy_from(part), workers);
  };
  const double nanoseconds = rows * (5 + 0.1 * width * width);
  workers.reduce(ceil_div(rows, kRowsPerBlock), nanoseconds, factorise_block, merge);
  return total;
}

std::vector<double> qr_triangle_of(Matrix<const double> matrix, Workers& workers) {
  return qr_triangle(matrix.rows, matrix.cols, copy_from(matrix), workers);
}

}  // namespace occamx
