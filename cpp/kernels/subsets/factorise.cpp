#include "kernels/subsets/factorise.hpp"

#include <cmath>

#include "kernels/subsets/triangle.hpp"

namespace occamx::subsets {
namespace {

constexpr Index kRowsPerCheckpoint = 64;

/// Adds the rows of one lane of `part` to `total`.
void merge_lane(int columns, const std::vector<Quad>& part, int lane, std::vector<double>& total) {
  std::vector<double> row(columns + 1);
  for (int i = 0; i <= columns; ++i) {
    for (int j = 0; j < i; ++j) row[j] = part[row_start(i) + j][lane];
    row[i] = 1;
    add_row(i, row.data(), pivot(part.data(), i)[lane], total.data());
  }
}

}  // namespace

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
               std::span<const double> centres, std::span<const double> scales, Matrix<double> r,
               Workers& workers) {
  const int columns = static_cast<int>(x.cols) + 1;
  const Index block_rows = std::max<Index>(8192, 64 * columns);
  std::vector<double> total = empty_factor<double>(columns);
  std::vector<std::vector<Quad>> parts(workers.threads());

  const auto factor_block = [&](Index block, int worker) {
    std::vector<Quad>& part = parts[worker] = empty_factor<Quad>(columns);
    std::vector<Quad> row(columns + 1);
    const Index end = std::min((block + 1) * block_rows, x.rows);
    for (Index first = block * block_rows; first < end; first += 4) {
      Index at[4];
      Quad weight{};
      for (int lane = 0; lane < 4; ++lane) {
        at[lane] = std::min(first + lane, end - 1);
        if (first + lane < end) weight[lane] = weights.empty() ? 1 : weights[at[lane]];
      }
      for (Index j = 0; j < x.cols; ++j) {
        row[x.cols - j] = Quad{x(at[0], j), x(at[1], j), x(at[2], j), x(at[3], j)};
      }
      row[0] = Quad{y[at[0]], y[at[1]], y[at[2]], y[at[3]]};
      for (Index j = 0; j <= x.cols; ++j) {
        row[x.cols - j] = (row[x.cols - j] - centres[j]) / scales[j];
      }
      row[columns] = Quad{} + 1;
      add_row(columns, row.data(), weight, part.data());
      if (first % kRowsPerCheckpoint == 0) workers.checkpoint();
    }
  };
  const auto merge = [&](Index, int worker) {
    for (int lane = 0; lane < 4; ++lane) {
      merge_lane(columns, parts[worker], lane, total);
      workers.checkpoint();
    }
  };
  workers.reduce(ceil_div(x.rows, block_rows), 0.1 * x.rows * columns * columns, factor_block,
                 merge);

  for (int i = 0; i <= columns; ++i) {
    const double length = std::sqrt(pivot(total.data(), i));
    for (int j = 0; j < i; ++j) {
      r(columns - i, columns - j) = length * total[row_start(i) + j];
      r(columns - j, columns - i) = 0;
    }
    r(columns - i, columns - i) = length;
  }
}

}  // namespace occamx::subsets
