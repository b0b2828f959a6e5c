// The models on offer, and their prior.
#pragma once

#include <span>
#include <vector>

#include "kernels/matrix.hpp"

namespace occamx::subsets {

inline constexpr double kImpossible = -kInfinity;
/// A column of length 1 is collinear with others if its squared distance from them is below this.
inline constexpr double kCollinear = 1e-12;

/// A term is a run of columns that enter together. Those before the first term are always in.
struct Space {
  /// Term t has the columns from starts[t] up to starts[t + 1].
  std::vector<int> starts;
  /// A model's log prior is log_count_prior[its number of terms] plus the log_odds of each.
  std::vector<double> log_odds, log_count_prior;
  int max_columns = 0;
  /// A term may enter only with all of its parents.
  std::vector<std::vector<int>> parents, children;

  int terms() const { return static_cast<int>(log_odds.size()); }
  int columns() const { return starts.back(); }
  int kept() const { return starts.front(); }
  int max_terms() const { return static_cast<int>(log_count_prior.size()) - 1; }
  int width(int term) const { return starts[term + 1] - starts[term]; }

  /// One column, and no part in heredity.
  bool is_plain(int term) const {
    return width(term) == 1 && parents[term].empty() && children[term].empty();
  }

  bool has_heredity() const;

  double count_prior(int count) const {
    return count <= max_terms() ? log_count_prior[count] : kImpossible;
  }

  /// Of the model with these terms, in rising order; kImpossible if it breaks a constraint.
  double log_prior(std::span<const int> model) const;

  /// Writes a model's columns, the kept ones included.
  void expand(std::span<const int> model, std::vector<int>& out) const;

  /// The term of each column, or -1 for a kept one.
  std::vector<int> owners() const;

  /// The number of models within max_terms(), whether or not they meet the other constraints.
  double count() const;
};

}  // namespace occamx::subsets
