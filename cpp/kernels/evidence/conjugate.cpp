#include "kernels/evidence/conjugate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/cholesky.hpp"
#include "kernels/counts/distributions.hpp"
#include "kernels/dense.hpp"
#include "kernels/qr.hpp"

namespace occamx::evidence {
namespace {

using counts::log_poisson;

/// The log density of log(G) where G = `at`, for G gamma with rate 1.
double log_gamma_density(double shape, double at) {
  return log_poisson(shape, std::max(at, 1e-307)) + std::log(shape);  // `at` may have underflowed
}

double log_gamma_peak(double shape) { return log_gamma_density(shape, shape); }

/// Categories that have the same count and prior.
struct Group {
  double count, prior, size;
};

/// Small counts that share a prior are grouped, which spares most of the logs.
std::optional<std::vector<Group>> groups_of(std::span<const double> counts,
                                            std::span<const double> prior) {
  std::array<Index, 1024> sizes{};
  std::vector<Group> groups;
  const bool shared = prior.size() == 1;
  const double limit = shared ? sizes.size() : 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const double count = counts[i];
    if (count >= 0 && count < limit && count == int(count)) {
      ++sizes[int(count)];
    } else if (count >= 0 && count < HUGE_VAL && count == std::floor(count)) {
      if (groups.empty()) groups.reserve(counts.size() - i);
      groups.push_back({count, prior[shared ? 0 : i], 1});
    } else {
      return std::nullopt;
    }
  }
  for (std::size_t count = 0; count < sizes.size(); ++count) {
    if (sizes[count]) groups.push_back({double(count), prior[0], double(sizes[count])});
  }
  return groups;
}

/// Of `term` over the categories. The blocks also keep rounding from piling up.
double sum(std::span<const Group> groups, Workers& workers, auto term) {
  constexpr std::size_t kBlock = 4096;
  double total = 0;
  for (std::size_t first = 0; first < groups.size(); first += kBlock) {
    if (first) workers.checkpoint();
    double part = 0;
    for (const Group& group : groups.subspan(first, std::min(kBlock, groups.size() - first))) {
      part += group.size * term(group);
    }
    total += part;
  }
  return total;
}

/// The log-likelihood when the chances are in proportion to `weight`.
double log_sequence(std::span<const Group> groups, Workers& workers, auto weight) {
  const Group& top = *std::ranges::max_element(groups, {}, weight);
  const double others =
      sum(groups, workers, [&](const Group& g) { return &g == &top ? 0 : weight(g); });
  const double rest = others + (top.size - 1) * weight(top), total = rest + weight(top);
  return sum(groups, workers, [&](const Group& g) {
    if (g.count == 0) return 0.0;
    // The top chance may be too near 1 to hold in a float.
    return g.count * (&g == &top ? -std::log1p(rest / weight(g)) : std::log(weight(g) / total));
  });
}

/// A power of two that brings `size` near to 1.
double unit_for(double size) { return std::ldexp(1.0, -std::clamp(std::ilogb(size), -1000, 1000)); }

}  // namespace

std::optional<Exact> gamma_poisson(std::span<const double> counts, double shape, double rate,
                                   Workers& workers) {
  const auto groups = groups_of(counts, {&shape, 1});
  if (!groups) return std::nullopt;
  const double total = sum(*groups, workers, [](const Group& g) { return g.count; });
  const double new_shape = shape + total, new_rate = rate + counts.size();
  const double mean = new_shape / new_rate;
  const double fit =
      sum(*groups, workers, [&](const Group& g) { return log_poisson(g.count, mean); });
  // The mode lies this share below the mean.
  const double drop = std::min(1 / new_shape, 1.0);
  return Exact{fit + log_gamma_density(shape, rate * mean) - log_gamma_peak(new_shape),
               fit + (total > 0 ? total * std::log1p(-drop) : 0) + counts.size() * mean * drop,
               total};
}

std::optional<Exact> dirichlet(std::span<const double> counts, std::span<const double> prior,
                               std::span<double> mode, Workers& workers) {
  const auto grouped = groups_of(counts, prior);
  if (!grouped) return std::nullopt;
  const std::span<const Group> groups = *grouped;
  const auto posterior = [](const Group& g) { return g.prior + g.count; };
  const double before = sum(groups, workers, [](const Group& g) { return g.prior; });
  const double after = sum(groups, workers, posterior);
  const double ratios = sum(groups, workers, [&](const Group& g) {
    return log_gamma_density(g.prior, before * (posterior(g) / after)) -
           log_gamma_peak(posterior(g));
  });
  const double log_z = log_sequence(groups, workers, posterior) + ratios -
                       (log_gamma_peak(before) - log_gamma_peak(after));

  // With no data, a prior may have no single mode; its mean stands in.
  const bool peaked = std::ranges::any_of(groups, [](Group g) { return g.count || g.prior > 1; });
  const auto peak = [=](const Group& g) { return std::max(g.prior + (g.count - peaked), 0.0); };
  const double total = sum(groups, workers, peak);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    mode[i] = peak({counts[i], prior[prior.size() == 1 ? 0 : i], 1}) / total;
  }
  return Exact{log_z, log_sequence(groups, workers, peak),
               sum(groups, workers, [](const Group& g) { return g.count; })};
}

std::optional<Exact> fixed_chances(std::span<const double> counts, std::span<const double> chances,
                                   Workers& workers) {
  const auto groups = groups_of(counts, chances);
  if (!groups) return std::nullopt;
  const double log_z = log_sequence(*groups, workers, [](const Group& g) { return g.prior; });
  return Exact{log_z, log_z, sum(*groups, workers, [](const Group& g) { return g.count; })};
}

Regression regress(Matrix<const double> x, std::span<const double> y,
                   const NormalInverseGamma& prior, std::span<double> mode, std::span<double> root,
                   Workers& workers) {
  const Index size = x.cols, width = size + 1;
  const auto prior_cell = [&](Index i, Index j) {
    if (j == size || j < i) return 0.0;
    return std::ssize(prior.root) > size ? prior.root[j * size + i] : i == j ? prior.root[j] : 0;
  };
  std::vector<double> units(width);
  for (Index j = 0; j < width; ++j) {
    double largest =
        j < size ? prior_cell(j, j) : std::sqrt(prior.scale / std::max(prior.shape, 1.0));
    for (Index i = 0; i < std::min<Index>(x.rows, 8); ++i) {
      largest = std::max(largest, std::abs(j < size ? x(i, j) : y[i]));
    }
    units[j] = unit_for(largest);
  }

  const auto fill_data = [&](double* panel, Index first, Index count) {
    double* residuals = panel + size * kPanelRows;
    for (Index i = 0; i < count; ++i) residuals[i] = y[first + i] * units[size];
    for (Index j = 0; j < size; ++j) {
      double* column = panel + j * kPanelRows;
      for (Index i = 0; i < count; ++i) column[i] = x(first + i, j) * units[j];
      if (prior.mean[j] == 0) continue;
      add_scaled(residuals, -prior.mean[j] / units[j] * units[size], column, count);
    }
  };
  const std::vector<double> data = qr_triangle(x.rows, width, fill_data, workers);
  // The prior is `size` more rows of the least-squares problem. They alternate with the triangle's,
  // so that the later panels start with columns of zeros, which cost nothing.
  const auto fill_both = [&](double* panel, Index first, Index count) {
    for (Index j = 0; j < width; ++j) {
      for (Index i = 0; i < count; ++i) {
        const Index row = (first + i) / 2;
        panel[j * kPanelRows + i] =
            (first + i) % 2 ? prior_cell(row, j) * units[j] : data[row * width + j];
      }
    }
  };
  const std::vector<double> r = qr_triangle(width + size, width, fill_both, workers);

  std::vector<double> steps(width, -1.0);
  double log_volume = 0;
  for (Index i = 0; i < size; ++i) {
    log_volume += std::log(prior_cell(i, i) * units[i] / std::abs(r[i * width + i]));
    steps[i] = r[i * width + size];
    for (Index j = 0; j < size; ++j) root[i * size + j] = r[j * width + i];
  }
  solve_upper(root, std::span(steps).first(size));
  invert_lower(root, size, &workers);
  double rss = 0;
  for (Index i = 0; i < width; ++i) {
    rss += std::pow(dot(&data[i * width], steps.data(), width) / units[size], 2);
  }
  for (Index i = 0; i < size; ++i) {
    mode[i] = prior.mean[i] + steps[i] * units[i] / units[size];
    for (Index j = 0; j <= i; ++j) root[i * size + j] *= units[j];
  }

  constexpr double kTwoPi = 2 * std::numbers::pi;
  const double half_misfit = std::pow(r.back() / units[size], 2) / 2, half_rows = x.rows / 2.0;
  const double shape = prior.shape + half_rows, scale = prior.scale + half_misfit;
  const double variance = mode[size] = scale / (shape + 1 + size / 2.0), precision = shape / scale;
  return {log_volume + log_gamma_density(prior.shape, prior.scale * precision) -
              log_gamma_peak(shape) + half_rows * std::log(precision / kTwoPi) -
              half_misfit * precision,
          -half_rows * std::log(kTwoPi * variance) - rss / variance / 2,
          shape > 1 ? scale / (shape - 1) : HUGE_VAL};
}

}  // namespace occamx::evidence
