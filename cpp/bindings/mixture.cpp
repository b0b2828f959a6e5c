#include <algorithm>
#include <optional>
#include <string>

#include "bindings/common.hpp"
#include "kernels/mixture/search.hpp"

namespace occamx {
namespace {

using namespace mixture;

Candidate to_candidate(const py::tuple& pair) {
  const auto name = pair[0].cast<std::string>();
  const auto components = pair[1].cast<Index>();
  require(name.size() == 3 && components > 0, "expected a structure and a positive count");
  return {{Sharing(name[0]), Sharing(name[1]), Sharing(name[2])}, components};
}

py::object to_python(const Fit& fit) {
  if (fit.status == Status::kSingular) return py::none();
  const Mixture& mixture = fit.mixture;
  const Index count = mixture.components(), dims = mixture.dims;
  std::vector<Index> shape = {count, dims};
  if (!mixture.structure.diagonal()) shape.push_back(dims);
  return py::make_tuple(to_array(mixture.weights),
                        Array<double>({count, dims}, mixture.means.data()),
                        Array<double>(shape, mixture.covariances.data()), fit.log_likelihood,
                        fit.ambiguity, fit.iterations, fit.status != Status::kUnfinished);
}

py::list fit_all(const StridedArray<double>& x, const Array<double>& weights, const py::list& pairs,
                 const Array<Index>& labels, Index max_iter, double tol, Index n_init,
                 std::uint64_t seed, bool icl, bool ridge, Workers& workers) {
  const Points points{matrix(x), view(weights)};
  require(x.size() > 0 && !pairs.empty(), "expected some data and some candidates");
  for (const Index size : {weights.size(), labels.size()}) {
    require(size == 0 || size == points.x.rows, "expected one value a row, or none");
  }
  std::vector<Candidate> candidates;
  for (const py::handle pair : pairs) candidates.push_back(to_candidate(pair.cast<py::tuple>()));
  const SearchOptions options{max_iter, tol, n_init, seed, icl, ridge, view(labels)};
  py::list fits;
  for (const Fit& fit : without_gil(search, points, candidates, options, workers)) {
    fits.append(to_python(fit));
  }
  return fits;
}

Density to_density(const Array<double>& weights, const Array<double>& means,
                   const Array<double>& covariances, Index dims, Workers& workers) {
  const auto values = [](const Array<double>& array) {
    return Values(array.data(), array.data() + array.size());
  };
  const Mixture mixture{dims, values(weights), values(means), values(covariances),
                        covariances.ndim() == 2 ? kDiagonal : Structure{}};
  require(means.size() > 0 && means.size() == weights.size() * dims &&
              covariances.size() == weights.size() * mixture.cells(),
          "the mixture's arrays do not match");
  const std::optional<Density> density = without_gil(Density::of, mixture, &workers);
  require(density.has_value(), "a covariance is not positive definite");
  return *density;
}

void score_rows(const StridedArray<double>& x, const Array<double>& weights,
                const Array<double>& means, const Array<double>& covariances, Workers& workers,
                Array<double> log_densities, Array<Index> labels, Array<double> posteriors) {
  const Matrix<const double> rows = matrix(x);
  const Density density = to_density(weights, means, covariances, rows.cols, workers);
  Scores out{mutable_view(log_densities), mutable_view(labels)};
  for (const Index size : {log_densities.size(), labels.size()}) {
    require(size == 0 || size == rows.rows, "expected one value a row, or none");
  }
  if (posteriors.size() > 0) {
    require(posteriors.size() == rows.rows * density.components, "expected rows by components");
    out.posteriors =
        Matrix<double>::row_major(posteriors.mutable_data(), rows.rows, density.components);
  }
  without_gil(score, density, rows, out, workers);
}

Array<double> ranges(const StridedArray<double>& x, const Array<double>& weights,
                     Workers& workers) {
  const Points points{matrix(x), view(weights)};
  require(weights.size() == 0 || weights.size() == points.x.rows,
          "expected a weight a row, or none");
  return to_array(without_gil(column_ranges, points, workers));
}

}  // namespace

void bind_mixture(py::module_ m) {
  m.def("search", fit_all, "x"_a.noconvert(), "weights"_a.noconvert(), "candidates"_a,
        "labels"_a.noconvert(), "max_iter"_a, "tol"_a, "n_init"_a, "seed"_a, "icl"_a, "ridge"_a,
        "workers"_a);
  m.def("ranges", ranges, "x"_a.noconvert(), "weights"_a.noconvert(), "workers"_a);
  m.def("score", score_rows, "x"_a.noconvert(), "weights"_a, "means"_a, "covariances"_a,
        "workers"_a, "log_densities"_a.noconvert(), "labels"_a.noconvert(),
        "posteriors"_a.noconvert());
  m.def(
      "count_parameters",
      [](const py::tuple& pair, Index dims) {
        const Candidate candidate = to_candidate(pair);
        return candidate.structure.parameters(candidate.components, dims);
      },
      "candidate"_a, "dims"_a);
}

}  // namespace occamx
