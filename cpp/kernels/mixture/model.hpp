// What a Gaussian mixture is, and what it is fitted to.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "kernels/matrix.hpp"

namespace occamx::mixture {

using Values = std::vector<double>;

/// Rows with non-negative weights. A weight counts like that many copies; no weights means ones.
struct Points {
  Matrix<const double> x;
  std::span<const double> weights = {};

  double weight(Index row) const { return weights.empty() ? 1.0 : weights[row]; }
  double total_weight() const {
    return weights.empty() ? x.rows : std::accumulate(weights.begin(), weights.end(), 0.0);
  }
};

/// The letters of a structure's name, such as VEI.
enum class Sharing : char { kIdentity = 'I', kEqual = 'E', kVariable = 'V' };

/// What the components' covariances have in common. By default, nothing.
struct Structure {
  Sharing volume = Sharing::kVariable;
  Sharing shape = Sharing::kVariable;
  Sharing orientation = Sharing::kVariable;

  bool operator==(const Structure&) const = default;
  bool diagonal() const { return orientation == Sharing::kIdentity; }
  /// Whether rescaling one column maps the structure onto itself.
  bool scale_free() const {
    return shape != Sharing::kIdentity && (diagonal() || shape == orientation);
  }

  /// Of a whole mixture: its weights, means and covariances.
  Index parameters(Index components, Index dims) const {
    const auto copies = [&](Sharing part) {
      return part == Sharing::kVariable ? components : Index{part == Sharing::kEqual};
    };
    return components * (1 + dims) - 1 + copies(volume) + copies(shape) * (dims - 1) +
           copies(orientation) * dims * (dims - 1) / 2;
  }
};

inline constexpr Structure kDiagonal{.orientation = Sharing::kIdentity};

struct Mixture {
  Index dims = 0;
  Values weights = {};      ///< One a component; they sum to 1.
  Values means = {};        ///< components x dims
  Values covariances = {};  ///< components x dims x dims, or components x dims if diagonal
  Structure structure = {};

  Index components() const { return std::ssize(weights); }
  /// The number of values in one covariance.
  Index cells() const { return structure.diagonal() ? dims : dims * dims; }
  /// Where a covariance holds the variance of `column`.
  Index variance_cell(Index column) const { return column * (structure.diagonal() ? 1 : dims + 1); }

  std::span<double> mean(Index k) { return std::span(means).subspan(k * dims, dims); }
  std::span<const double> mean(Index k) const { return std::span(means).subspan(k * dims, dims); }
  std::span<double> covariance(Index k) {
    return std::span(covariances).subspan(k * cells(), cells());
  }
  std::span<const double> covariance(Index k) const {
    return std::span(covariances).subspan(k * cells(), cells());
  }

  /// The weighted mean of the components' covariances.
  Values pooled_covariance() const {
    Values pooled(cells());
    for (Index k = 0; k < components(); ++k) {
      for (Index cell = 0; cell < cells(); ++cell) pooled[cell] += weights[k] * covariance(k)[cell];
    }
    return pooled;
  }
};

inline constexpr Values Mixture::* kMixtureParts[] = {&Mixture::weights, &Mixture::means,
                                                      &Mixture::covariances};

}  // namespace occamx::mixture
