#include "bindings/common.hpp"
#include "kernels/bootstrap/eliminate.hpp"
#include "kernels/bootstrap/resample.hpp"

namespace occamx {
namespace {

template <class Loss, class Real>
void bind_resample(py::module_& m, const char* name) {
  m.def(
      name,
      [](const StridedArray<Loss>& losses, const Array<double>& baseline, double block_size,
         Index resamples, std::uint64_t seed, Workers& workers) {
        const auto table = matrix(losses);
        require(table.rows > 0 && table.rows <= bootstrap::kMaxRows, "too few or too many rows");
        require(table.cols > 0 && baseline.size() == table.rows, "sizes do not match");
        require(block_size >= 1 && block_size <= table.rows, "block_size is out of range");
        Array<double> gains(table.cols), units(table.cols);
        Array<Real> shifts({table.cols, resamples}), variances({table.cols, resamples});
        without_gil(bootstrap::resample<Loss, Real>, table, view(baseline),
                    bootstrap::Scheme{block_size, seed},
                    bootstrap::Resampled<Real>{mutable_view(gains), mutable_view(units),
                                               mutable_matrix(shifts), mutable_matrix(variances)},
                    workers);
        return py::make_tuple(gains, units, shifts, variances);
      },
      "losses"_a.noconvert(), "baseline"_a.noconvert(), "block_size"_a, "resamples"_a, "seed"_a,
      "workers"_a);
}

py::tuple eliminate(const Array<double>& gains, const Array<double>& resolutions,
                    const Array<double>& shifts, const Array<double>& terms, double block_size,
                    std::uint64_t seed, double least_share, Workers& workers) {
  const bootstrap::Contest contest{view(gains),   view(resolutions),  matrix(shifts),
                                   matrix(terms), {block_size, seed}, least_share};
  const Index models = gains.size();
  require(
      resolutions.size() == models && contest.shifts.rows == models && contest.terms.rows == models,
      "sizes do not match");
  require(contest.terms.cols <= bootstrap::kMaxRows && block_size >= 1, "not a valid scheme");
  Array<Index> order(models), exceeding(models);
  Array<double> ranges(models);
  without_gil(
      bootstrap::eliminate, contest,
      bootstrap::Elimination{mutable_view(order), mutable_view(ranges), mutable_view(exceeding)},
      workers);
  return py::make_tuple(order, ranges, exceeding);
}

}  // namespace

void bind_bootstrap(py::module_ m) {
  bind_resample<double, double>(m, "resample");
  bind_resample<double, float>(m, "resample_float32");
  bind_resample<float, float>(m, "resample_float32");
  m.def("eliminate", eliminate, "gains"_a.noconvert(), "resolutions"_a.noconvert(),
        "shifts"_a.noconvert(), "terms"_a.noconvert(), "block_size"_a, "seed"_a, "least_share"_a,
        "workers"_a);
}

}  // namespace occamx
