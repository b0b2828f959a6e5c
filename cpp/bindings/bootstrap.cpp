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
                    const Array<double>& shifts, const Array<double>& wobbles, Workers& workers) {
  const auto table = matrix(shifts);
  require(gains.size() == table.rows && resolutions.size() == table.rows, "sizes do not match");
  require(wobbles.size() > table.cols, "too few wobbles");
  Array<Index> order(table.rows);
  Array<double> ranges(table.rows), null_ranges({table.rows, table.cols});
  without_gil(bootstrap::eliminate, view(gains), view(resolutions), table, view(wobbles),
              bootstrap::Elimination{mutable_view(order), mutable_view(ranges),
                                     mutable_matrix(null_ranges)},
              workers);
  return py::make_tuple(order, ranges, null_ranges);
}

}  // namespace

void bind_bootstrap(py::module_ m) {
  bind_resample<double, double>(m, "resample");
  bind_resample<double, float>(m, "resample_float32");
  bind_resample<float, float>(m, "resample_float32");
  m.def("eliminate", eliminate, "gains"_a.noconvert(), "resolutions"_a.noconvert(),
        "shifts"_a.noconvert(), "wobbles"_a.noconvert(), "workers"_a);
}

}  // namespace occamx
