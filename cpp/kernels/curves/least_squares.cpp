#include "kernels/curves/least_squares.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/dense.hpp"
#include "kernels/qr.hpp"

namespace occamx::curves {
namespace {

constexpr Index kRowsPerBlock = 64 * kPanelRows;

// A term is aliased if no more of it than this is independent of the earlier ones.
constexpr double kAliased = 1e-7;
// With a leverage nearer to 1 than this, the leave-one-out shortcut cancels and the row is
// refitted.
constexpr double kLeastSlack = 1e-7;

using Buffer = std::vector<double>;
using Column = std::array<double, kPanelRows>;

/// Calls `use(panel, first row, rows)` along one block. A panel holds the terms, and is zero below
/// the last row.
template <class Use>
void for_each_panel(const Basis& basis, std::span<const double> x, Index block, Workers& workers,
                    Use use) {
  Buffer panel(basis.size * kPanelRows);
  const Index end = std::min<Index>(x.size(), (block + 1) * kRowsPerBlock);
  for (Index first = block * kRowsPerBlock; first < end; first += kPanelRows) {
    workers.checkpoint();
    const Index rows = std::min(kPanelRows, end - first);
    if (rows < kPanelRows) std::ranges::fill(panel, 0.0);
    basis.evaluate(x.subspan(first, rows), panel.data(), kPanelRows);
    use(panel.data(), first, rows);
  }
}

Index block_count(std::span<const double> x) { return ceil_div(std::ssize(x), kRowsPerBlock); }

double nanoseconds(const Basis& basis, std::span<const double> x) {
  return x.size() * (5 + 0.1 * basis.size * basis.size);
}

struct Range {
  double middle, half_width;

  explicit Range(std::span<const double> values) {
    double least = values[0], most = values[0];
#pragma omp simd reduction(min : least) reduction(max : most)
    for (std::size_t i = 0; i < values.size(); ++i) {
      least = least < values[i] ? least : values[i];
      most = most > values[i] ? most : values[i];
    }
    middle = least / 2 + most / 2;
    half_width = most / 2 - least / 2;
  }

  /// The rounding of a value, as a share of the half width. It is capped, because large values
  /// that lie close together are more often whole numbers than rounded ones.
  double rounding(double cap) const {
    return half_width > 0 ? std::min(kEpsilon * std::abs(middle) / half_width, cap) : 0;
  }
};

/// The squared error at `row`, in units, of each leading part of the basis fitted to the others.
Buffer refit_without(Index row, Basis basis, double unit, std::span<const double> x,
                     std::span<const double> y, Workers& workers) {
  Buffer squares(basis.size, HUGE_VAL), other_x(x.begin(), x.end()), other_y(y.begin(), y.end());
  other_x.erase(other_x.begin() + row);
  other_y.erase(other_y.begin() + row);
  Nodes chosen;
  if (basis.period == 0) {
    chosen = choose_nodes(other_x, basis.size - 1, workers);
    basis = {std::ssize(chosen.nodes) + 1, 0, chosen.nodes, chosen.scales};
  }
  const Factor factor = factorise(basis, other_x, other_y, workers);
  const auto r = Matrix<const double>::row_major(factor.r.data(), basis.size + 1, basis.size + 1);
  Buffer q(basis.size);
  basis.evaluate(x.subspan(row, 1), q.data(), 1);
  double error = (y[row] - factor.shift) / unit;
  for (Index k = 0; k < factor.determined; ++k) {
    for (Index j = 0; j < k; ++j) q[k] -= r(j, k) * q[j];
    q[k] /= r(k, k);
    error -= q[k] * r(k, basis.size) * (factor.unit / unit);
    squares[k] = std::fmin(error * error, HUGE_VAL);  // an overflow can leave NaN
  }
  return squares;
}

}  // namespace

Factor factorise(const Basis& basis, std::span<const double> x, std::span<const double> y,
                 Workers& workers) {
  const Index size = basis.size, width = size + 1;
  const Range range(y);
  Factor factor{{}, range.middle, range.half_width > 0 ? range.half_width : 1, Buffer(size)};

  const auto fill = [&, shift = factor.shift, unit = factor.unit](double* panel, Index first,
                                                                  Index rows) {
    basis.evaluate(x.subspan(first, rows), panel, kPanelRows);
    double* __restrict target = panel + size * kPanelRows;
    for (Index i = 0; i < rows; ++i) target[i] = (y[first + i] - shift) / unit;
  };
  factor.r = qr_triangle(std::ssize(x), width, fill, workers);

  const double least = kAliased * std::sqrt(x.size());
  Index& known = factor.determined;
  while (known < size && std::abs(factor.r[known * width + known]) > least) ++known;

  // A harmonic turns an error in x into a larger one the higher it is.
  const double turns = basis.period > 0 ? Range(x).half_width / basis.period : 0;
  const double gain = 2 + std::min(turns * size, 1e4);
  const double noise = 2 * range.rounding(1e-4) + gain * (Range(x).rounding(1e-8) + 16 * kEpsilon);
  double rss = 0;
  for (Index k = size; k > 0; --k) {
    rss += std::pow(factor.r[k * width + size], 2);
    factor.rss[k - 1] = rss <= noise * noise * x.size() ? 0 : rss;
  }
  return factor;
}

std::vector<double> leave_one_out(const Basis& basis, Matrix<const double> r, double shift,
                                  double unit, std::span<const double> x, std::span<const double> y,
                                  Workers& workers) {
  const Index size = basis.size;
  std::vector<Buffer> sums(block_count(x), Buffer(size));
  std::vector<std::vector<Index>> fragile(sums.size());
  workers.for_each(block_count(x), nanoseconds(basis, x), [&](Index block, int) {
    std::vector<Column> errors(size);
    for_each_panel(basis, x, block, workers, [&](double* panel, Index first, Index rows) {
      Column residual{}, slack;  // slack is one minus the leverage
      for (Index i = 0; i < rows; ++i) residual[i] = (y[first + i] - shift) / unit;
      slack.fill(1);
      for (Index k = 0; k < size; ++k) {
        double* q = panel + k * kPanelRows;
        for (Index j = 0; j < k; ++j) add_scaled(q, -r(j, k), panel + j * kPanelRows, kPanelRows);
        const double inverse = 1 / r(k, k), coefficient = r(k, r.cols - 1);
        for (Index i = 0; i < kPanelRows; ++i) {
          q[i] *= inverse;
          residual[i] -= coefficient * q[i];
          slack[i] -= q[i] * q[i];
          errors[k][i] = residual[i] / slack[i];
        }
      }
      for (Index i = 0; i < rows; ++i) {
        if (slack[i] > kLeastSlack) continue;
        fragile[block].push_back(first + i);
        for (Column& error : errors) error[i] = 0;
      }
      for (Index k = 0; k < size; ++k)
        sums[block][k] += dot(errors[k].data(), errors[k].data(), kPanelRows);
    });
  });

  for (const auto& rows : fragile) {
    for (const Index row : rows) sums.push_back(refit_without(row, basis, unit, x, y, workers));
  }
  Buffer means(size);
  for (const Buffer& sum : sums) {
    for (Index k = 0; k < size; ++k) means[k] += sum[k] / x.size();
  }
  return means;
}

void predict(const Basis& basis, std::span<const double> coefficients, Matrix<const double> root,
             std::span<const double> x, std::span<double> mean, std::span<double> spread,
             Workers& workers) {
  const bool nested = basis.period == 0, needs_terms = !nested || root.cols > 0;
  const double work = needs_terms ? nanoseconds(basis, x) : 0.2 * x.size() * basis.size;
  workers.for_each(block_count(x), work, [&](Index block, int) {
    if (nested) {
      const Index first = block * kRowsPerBlock;
      const Index rows = std::min(kRowsPerBlock, std::ssize(x) - first);
      basis.nest(coefficients, x.subspan(first, rows), &mean[first]);
    }
    if (!needs_terms) return;
    for_each_panel(basis, x, block, workers, [&](const double* panel, Index first, Index rows) {
      const auto combine = [&](auto weight) {
        Column sum{};
        for (Index k = 0; k < basis.size; ++k) {
          if (weight(k) != 0) add_scaled(sum.data(), weight(k), panel + k * kPanelRows, kPanelRows);
        }
        return sum;
      };
      if (!nested) {
        std::copy_n(combine([&](Index k) { return coefficients[k]; }).begin(), rows, &mean[first]);
      }
      for (Index j = 0; j < root.cols; ++j) {
        const Column part = combine([&](Index k) { return root(k, j); });
        for (Index i = 0; i < rows; ++i) {
          spread[first + i] = (j > 0 ? spread[first + i] : 0) + part[i] * part[i];
        }
      }
    });
  });
}

}  // namespace occamx::curves
