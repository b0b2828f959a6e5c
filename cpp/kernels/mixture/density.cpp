#include "kernels/mixture/density.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/mixture/block.hpp"
#include "kernels/mixture/symmetric.hpp"

namespace occamx::mixture {
namespace {

/// Runs of blocks to share among threads. Each has sums of its own, so that no thread waits for
/// another; they are few and long enough for those sums to stay much smaller than the data,
/// or else to fill no more than a few copies of the mixture.
class Slices {
 public:
  /// `sums` is how many values each slice will hold.
  Slices(const Density& density, Matrix<const double> x, double sums = 0)
      : density_(density), x_(x) {
    const double cells = std::max<double>(sums, density.whiteners.size());
    nanoseconds_per_row_ = 4.0 * density.components + 0.1 * cells;
    const double frugal = std::min(4 * cells / x.cols, x.rows / kFewestSlices);
    const double rows =
        std::max({kSliceNanoseconds / nanoseconds_per_row_, frugal, x.rows / kMostSlices});
    rows_ = kBlockRows * static_cast<Index>(std::ceil(rows / kBlockRows));
  }

  Index count() const { return ceil_div(x_.rows, rows_); }

  /// Calls visit(block, slice) on every block, once it is measured.
  void walk(Workers& workers, const auto& visit) const {
    workers.for_each(count(), nanoseconds_per_row_ * x_.rows, [&](Index slice, int) {
      Block block(density_);
      const Index end = std::min(x_.rows, (slice + 1) * rows_);
      for (Index first = slice * rows_; first < end; first += kBlockRows) {
        block.measure(x_, first);
        visit(block, slice);
        if (nanoseconds_per_row_ * rows_ > kLongSliceNanoseconds) workers.checkpoint();
      }
    });
  }

 private:
  static constexpr double kSliceNanoseconds = 5e4, kLongSliceNanoseconds = 1e7;
  static constexpr double kFewestSlices = 4, kMostSlices = 256;

  const Density& density_;
  Matrix<const double> x_;
  double nanoseconds_per_row_;
  Index rows_;
};

void add(Expectation& sums, const Expectation& more) {
  sums.log_likelihood += more.log_likelihood;
  sums.total_weight += more.total_weight;
  sums.ambiguity += more.ambiguity;
  for (const auto part : kMixtureParts) {
    Values& values = sums.moments.*part;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += (more.moments.*part)[i];
  }
}

/// From raw sums about the density's centres to shares, means and covariances.
void normalize(Expectation& sums, const Density& density) {
  Mixture& moments = sums.moments;
  const Index dims = moments.dims;
  for (Index k = 0; k < moments.components(); ++k) {
    const std::span<double> shift = moments.mean(k), covariance = moments.covariance(k);
    const double scale = moments.weights[k] > 0 ? 1 / moments.weights[k] : 0;
    moments.weights[k] /= sums.total_weight;
    for (Index i = 0; i < dims; ++i) {
      shift[i] *= scale;
      double& variance = covariance[moments.variance_cell(i)];
      variance = std::max(scale * variance - shift[i] * shift[i], 0.0);
      for (Index j = 0; j < i && !moments.structure.diagonal(); ++j) {
        covariance[i * dims + j] = scale * covariance[i * dims + j] - shift[i] * shift[j];
        covariance[j * dims + i] = covariance[i * dims + j];
      }
    }
    for (Index i = 0; i < dims; ++i) {
      shift[i] = density.origin[i] + (density.centres[k * dims + i] + shift[i]);
    }
  }
}

}  // namespace

std::optional<Density> Density::of(const Mixture& mixture, Workers* workers) {
  const Index dims = mixture.dims, count = mixture.components();
  const auto origin =
      mixture.mean(std::ranges::max_element(mixture.weights) - mixture.weights.begin());
  Density density{.dims = dims,
                  .components = count,
                  .diagonal = mixture.structure.diagonal(),
                  .origin = Values(origin.begin(), origin.end()),
                  .centres = mixture.means,
                  .whiteners = mixture.covariances,
                  .whitened_centres = Values(count * dims),
                  .log_determinants = Values(count),
                  .log_peaks = Values(count)};
  for (Index k = 0; k < count; ++k) {
    checkpoint_if_large(workers, mixture.cells());
    const auto whitener =
        std::span(density.whiteners).subspan(k * mixture.cells(), mixture.cells());
    const std::optional<double> log_determinant = factorize(whitener, dims);
    if (!log_determinant) return std::nullopt;
    invert_factor(whitener, dims);
    density.log_determinants[k] = *log_determinant;
    density.log_peaks[k] = std::log(mixture.weights[k]) -
                           0.5 * (*log_determinant + dims * std::log(2 * std::numbers::pi));
    double* centre = &density.centres[k * dims];
    for (Index i = 0; i < dims; ++i) {
      centre[i] -= origin[i];
      double whitened = whitener[mixture.variance_cell(i)] * centre[i];
      for (Index j = 0; j < i && !density.diagonal; ++j) {
        whitened += whitener[i * dims + j] * centre[j];
      }
      density.whitened_centres[k * dims + i] = whitened;
    }
  }
  return density;
}

void squared_distances(const Density& density, Matrix<const double> x, Matrix<double> out,
                       Workers& workers) {
  Slices(density, x).walk(workers, [&](const Block& block, Index) {
    const Index first = block.first_row();
    for (Index k = 0; k < density.components; ++k) {
      for (Index row = 0; row < block.rows(); ++row) out(first + row, k) = block.cell(row, k);
    }
  });
}

void score(const Density& density, Matrix<const double> x, const Scores& out, Workers& workers) {
  Slices(density, x).walk(workers, [&](Block& block, Index) {
    const Index first = block.first_row();
    block.weigh();
    for (Index row = 0; row < block.rows(); ++row) {
      if (!out.log_densities.empty()) out.log_densities[first + row] = block.log_density(row);
      for (Index k = 0; k < out.posteriors.cols; ++k) {
        out.posteriors(first + row, k) = block.cell(row, k) * block.share(row);
      }
      if (out.labels.empty()) continue;
      Index likeliest = 0;
      for (Index k = 1; k < density.components; ++k) {
        if (block.cell(row, k) > block.cell(row, likeliest)) likeliest = k;
      }
      out.labels[first + row] = likeliest;
    }
  });
}

Expectation expect(const Density& density, const Points& points, bool diagonal, Workers& workers) {
  const Index dims = density.dims, count = density.components;
  Expectation sums{.moments = {dims, Values(count), Values(count * dims),
                               Values(count * dims * (diagonal ? 1 : dims)),
                               diagonal ? kDiagonal : Structure{}}};
  const Slices slices(density, points.x, sums.moments.covariances.size());
  std::vector<Expectation> parts(slices.count(), sums);
  slices.walk(workers, [&](Block& block, Index slice) {
    block.weigh();
    block.add_to(parts[slice], points.weights);
  });
  for (const Expectation& part : parts) add(sums, part);
  normalize(sums, density);
  return sums;
}

}  // namespace occamx::mixture
