#include "kernels/mixture/constraint.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/mixture/symmetric.hpp"

namespace occamx::mixture {
namespace {

using enum Sharing;

constexpr int kFirstInnerSteps = 20;
constexpr double kInnerTolerance = 1e-4;

void scale(std::span<double> values, double factor) {
  for (double& value : values) value *= factor;
}

void make_spherical(Mixture& mixture) {
  for (Index k = 0; k < mixture.components(); ++k) {
    const std::span<double> variances = mixture.covariance(k);
    const double total = std::accumulate(variances.begin(), variances.end(), 0.0);
    std::ranges::fill(variances, total / mixture.dims);
  }
}

void share_everything(Mixture& mixture) {
  const Values pooled = mixture.pooled_covariance();
  for (Index k = 0; k < mixture.components(); ++k) {
    std::ranges::copy(pooled, mixture.covariance(k).begin());
  }
}

bool share_volume(Mixture& mixture, Workers* workers) {
  Values factor(mixture.cells());
  double pooled_volume = 0;
  for (Index k = 0; k < mixture.components(); ++k) {
    checkpoint_if_large(workers, mixture.cells());
    std::ranges::copy(mixture.covariance(k), factor.begin());
    const std::optional<double> log_determinant = factorize(factor, mixture.dims);
    if (!log_determinant) return false;
    const double volume = std::exp(*log_determinant / mixture.dims);
    pooled_volume += mixture.weights[k] * volume;
    scale(mixture.covariance(k), 1 / volume);
  }
  scale(mixture.covariances, pooled_volume);
  return true;
}

Mixture variances_of(const Mixture& full) {
  Mixture diagonal{full.dims, full.weights, {}, Values(full.means.size()), kDiagonal};
  for (Index k = 0; k < full.components(); ++k) {
    for (Index j = 0; j < full.dims; ++j) {
      diagonal.covariance(k)[j] = full.covariance(k)[full.variance_cell(j)];
    }
  }
  return diagonal;
}

/// Turns each pair of common axes by the angle that is likeliest given `fitted` variances along
/// them. `moments` are in the axes' coordinates and turn too. Returns the largest sine.
double turn_common_axes(Mixture& moments, const Mixture& fitted, std::span<double> axes,
                        Workers* workers) {
  const Index dims = moments.dims;
  double largest = 0;
  for (Index p = 0; p < dims; ++p) {
    for (Index q = p + 1; q < dims; ++q) {
      checkpoint_if_large(workers, moments.cells());
      double gap = 0, cross = 0;
      for (Index k = 0; k < moments.components(); ++k) {
        const auto variances = fitted.covariance(k);
        const auto matrix = moments.covariance(k);
        const double pull = moments.weights[k] * (1 / variances[q] - 1 / variances[p]);
        gap += pull * (matrix[p * dims + p] - matrix[q * dims + q]);
        cross += pull * matrix[p * dims + q];
      }
      Rotation rotation = Rotation::zeroing(p, q, gap, cross);
      if (gap < 0) rotation = {p, q, -rotation.sin, rotation.cos};  // that was the worst angle
      rotation.turn_axes(axes, dims);
      for (Index k = 0; k < moments.components(); ++k) {
        rotation.turn_matrix(moments.covariance(k), dims);
      }
      largest = std::max(largest, std::abs(rotation.sin));
    }
  }
  return largest;
}

}  // namespace

Constraint::Constraint(Structure structure, const Mixture& start, Workers& workers)
    : structure_(structure), workers_(&workers) {
  if (start.structure == structure && structure.shape == kVariable &&
      structure.orientation == kEqual) {
    find_common_axes(start);
  }
}

bool Constraint::impose(Mixture& moments) {
  moments.structure = structure_;
  if (structure_.shape == kIdentity) make_spherical(moments);
  if (structure_.diagonal() || structure_.scale_free()) return share_volume_and_shape(moments);
  return structure_.orientation == kVariable ? on_own_axes(moments) : on_common_axes(moments);
}

bool Constraint::on_own_axes(Mixture& moments) {
  const Index dims = moments.dims, cells = moments.cells();
  while (axes_.size() < moments.covariances.size()) {
    const Values unturned = identity(dims);
    axes_.insert(axes_.end(), unturned.begin(), unturned.end());
  }
  const auto axes = [&](Index k) { return std::span(axes_).subspan(k * cells, cells); };
  Mixture along = variances_of(moments);
  for (Index k = 0; k < moments.components(); ++k) {
    std::ranges::copy(eigen(moments.covariance(k), axes(k), dims, *workers_),
                      along.covariance(k).begin());
  }
  if (!share_volume_and_shape(along)) return false;
  for (Index k = 0; k < moments.components(); ++k) {
    checkpoint_if_large(workers_, moments.cells());
    from_axes(along.covariance(k), axes(k), moments.covariance(k));
  }
  return true;
}

bool Constraint::on_common_axes(Mixture& moments) {
  const int steps = axes_.empty() ? kFirstInnerSteps : 1;
  if (axes_.empty()) find_common_axes(moments);
  for (Index k = 0; k < moments.components(); ++k) {
    checkpoint_if_large(workers_, moments.cells());
    to_axes(moments.covariance(k), axes_, moments.dims);
  }
  Mixture along;
  double turn = 1;
  for (int step = 0;; ++step) {
    along = variances_of(moments);
    if (!share_volume_and_shape(along)) return false;
    if (!(std::ranges::min(along.covariances) > 0)) return false;
    if (step == steps || turn < kInnerTolerance) break;
    turn = turn_common_axes(moments, along, axes_, workers_);
    workers_->checkpoint();
  }
  for (Index k = 0; k < moments.components(); ++k) {
    checkpoint_if_large(workers_, moments.cells());
    from_axes(along.covariance(k), axes_, moments.covariance(k));
  }
  return true;
}

void Constraint::find_common_axes(const Mixture& mixture) {
  axes_ = identity(mixture.dims);
  eigen(mixture.pooled_covariance(), axes_, mixture.dims, *workers_);
}

bool Constraint::share_volume_and_shape(Mixture& mixture) {
  const bool same_volume = structure_.volume == kEqual;
  if (same_volume && structure_.shape == kVariable) return share_volume(mixture, workers_);
  if (!same_volume && structure_.shape == kEqual) return share_shape(mixture);
  if (same_volume) share_everything(mixture);
  return true;
}

bool Constraint::share_shape(Mixture& mixture) {
  const int steps = volumes_.empty() ? kFirstInnerSteps : 2;
  volumes_.resize(mixture.components(), 1.0);
  Values shape, inverse;
  double change = 1;
  for (int step = 0; step < steps && change > kInnerTolerance; ++step) {
    checkpoint_if_large(workers_, mixture.cells());
    shape.assign(mixture.cells(), 0.0);
    for (Index k = 0; k < mixture.components(); ++k) {
      const double weight = mixture.weights[k] / volumes_[k];
      for (Index i = 0; i < mixture.cells(); ++i) shape[i] += weight * mixture.covariance(k)[i];
    }
    if (!invert(inverse = shape, mixture.dims)) return false;
    change = 0;
    for (Index k = 0; k < mixture.components(); ++k) {
      const double trace =
          std::inner_product(inverse.begin(), inverse.end(), mixture.covariance(k).begin(), 0.0);
      if (!(trace > 0)) return false;
      change = std::max(change, std::abs(trace / mixture.dims / volumes_[k] - 1));
      volumes_[k] = trace / mixture.dims;
    }
  }
  for (Index k = 0; k < mixture.components(); ++k) {
    std::ranges::copy(shape, mixture.covariance(k).begin());
    scale(mixture.covariance(k), volumes_[k]);
  }
  return true;
}

}  // namespace occamx::mixture
