// A few hundred rows of a design, in working units and in cache, and the products taken with them.
#pragma once

#include <span>
#include <vector>

#include "kernels/glm/centred.hpp"
#include "kernels/glm/problem.hpp"
#include "kernels/simd.hpp"

namespace occamx::glm {

inline constexpr int kLanes = simd::kLanes<double>;
inline constexpr Index kBlockRows = 256;
/// A block's length is a multiple of this. The rows added to make it so are zeros of no weight.
inline constexpr Index kRowPadding = 32;

/// One value a row. The slack keeps neighbouring strips out of each other's cache sets.
struct alignas(64) Strip {
  double values[kBlockRows + 8];

  operator double*() { return values; }
  operator const double*() const { return values; }
};

class Block {
 public:
  /// The design is a column of ones if there is an intercept, then `columns`. Only with `copy` can
  /// the caller use `add_gram`; without, the data are read in place where that pays.
  void select(const Problem& problem, std::span<const Index> columns, bool copy);
  /// Takes the rows from `first` on.
  void load(Index first);

  Index rows() const { return rows_; }
  Index width() const { return width_; }
  const double* y() const { return y_; }
  const double* weights() const { return weights_; }

  /// Writes linear predictor `k`, offset included.
  void predict(const double* coefficients, Index k, double* eta);
  /// Adds each column's product with `values` to `out`.
  void add_products(const double* values, double* out);
  /// Adds the moments of the selected columns, whose scales must be 1 unless they are extreme.
  void add_moments(Moments* out) const;
  /// Adds the lower triangle of Z' diag(curvature) Z to a matrix whose rows are `stride` apart.
  void add_gram(const Strip& curvature, double* out, Index stride);

  /// Asks memory for this many more cache lines of the next block, about 4 ns each. Spreading the
  /// calls through the arithmetic hides the wait.
  void prefetch(Index lines);

  double sum(const double* values) const;
  double weighted_sum(const double* values) const;
  /// Of values between 1 and 1e38, which it overwrites.
  double weighted_log_sum(double* values) const;

 private:
  const double* column(Index j) const { return columns_[j]; }
  void copy_columns(Index first, Index count);

  const Problem* problem_ = nullptr;
  std::span<const Index> selected_;
  bool adjacent_ = false, in_place_ = false;
  Centred source_ = {};
  Index rows_ = 0;
  Index width_ = 0;
  std::vector<const double*> ahead_;  // the next block's memory, in runs of kBlockRows values
  Index prefetched_ = 0;
  bool unit_weights_ = false;
  std::vector<Strip> columns_, offsets_;
  std::vector<double> centres_, factors_, scratch_;
  Strip y_, weights_;
};

}  // namespace occamx::glm
