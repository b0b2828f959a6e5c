#include "kernels/subsets/factorise.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/qr.hpp"

namespace occamx::subsets {

void column_ranges(Matrix<const double> x, std::span<double> lows, std::span<double> highs,
                   Workers& workers) {
  for (Index j = 0; j < x.cols; ++j) lows[j] = highs[j] = x(0, j);
  constexpr Index kRows = 256;  // a strip stays in cache, so either memory order is read once
  for (Index first = 0; first < x.rows; first += kRows) {
    const Index end = std::min(first + kRows, x.rows);
    for (Index j = 0; j < x.cols; ++j) {
      double low = lows[j], high = highs[j];
      for (Index i = first; i < end; ++i) {
        low = std::min(low, x(i, j));
        high = std::max(high, x(i, j));
      }
      lows[j] = low;
      highs[j] = high;
    }
    workers.checkpoint();
  }
}

void factorise(Matrix<const double> x, std::span<const double> y, std::span<const double> weights,
               std::span<const double> centres, std::span<const double> scales, std::span<double> r,
               Workers& workers) {
  const auto fill = [&](double* panel, Index first, Index count) {
    double* __restrict roots = panel;
    for (Index i = 0; i < count; ++i)
      roots[i] = weights.empty() ? 1 : std::sqrt(weights[first + i]);
    for (Index j = 0; j <= x.cols; ++j) {
      const double* source = j < x.cols ? &x(first, j) : &y[first];
      const Index stride = j < x.cols ? x.row_stride : 1;
      const double centre = centres[j], scale = scales[j];
      double* __restrict column = panel + (j + 1) * kPanelRows;
      for (Index i = 0; i < count; ++i)
        column[i] = (source[i * stride] - centre) / scale * roots[i];
    }
  };
  std::ranges::copy(qr_triangle(x.rows, x.cols + 2, fill, workers), r.begin());
}

}  // namespace occamx::subsets
