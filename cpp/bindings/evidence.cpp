#include "bindings/common.hpp"
#include "kernels/cholesky.hpp"
#include "kernels/evidence/checksum.hpp"
#include "kernels/evidence/conjugate.hpp"
#include "kernels/evidence/sampler.hpp"

namespace occamx {
namespace {

using evidence::Outcome;
using evidence::Sampler;

Array<double> copy_of(Matrix<const double> rows) {
  return Array<double>({rows.rows, rows.cols}, rows.data);
}

const char* outcome_name(const Sampler& sampler) {
  constexpr const char* kNames[] = {"running",    "converged",  "nothing finite",
                                    "unexplored", "heavy tail", "imprecise"};
  return kNames[static_cast<int>(sampler.outcome())];
}

py::object to_python(const std::optional<evidence::Exact>& exact) {
  if (!exact) return py::none();
  return py::make_tuple(exact->log_z, exact->log_likelihood, exact->total);
}

void bind_conjugate(py::module_& m) {
  m.def(
      "gamma_poisson",
      [](const Array<double>& counts, double shape, double rate, Workers& workers) {
        return to_python(without_gil(evidence::gamma_poisson, view(counts), shape, rate, workers));
      },
      "counts"_a.noconvert(), "shape"_a, "rate"_a, "workers"_a);

  m.def(
      "dirichlet",
      [](const Array<double>& counts, const Array<double>& prior, Array<double> mode,
         Workers& workers) {
        require(counts.size() > 0 && mode.size() == counts.size() &&
                    (prior.size() == 1 || prior.size() == counts.size()),
                "sizes differ");
        return to_python(without_gil(evidence::dirichlet, view(counts), view(prior),
                                     mutable_view(mode), workers));
      },
      "counts"_a.noconvert(), "prior"_a.noconvert(), "mode"_a.noconvert(), "workers"_a);

  m.def(
      "fixed_chances",
      [](const Array<double>& counts, const Array<double>& chances, Workers& workers) {
        require(counts.size() > 0 && chances.size() == counts.size(), "sizes differ");
        return to_python(
            without_gil(evidence::fixed_chances, view(counts), view(chances), workers));
      },
      "counts"_a.noconvert(), "chances"_a.noconvert(), "workers"_a);

  m.def(
      "cholesky",
      [](Array<double> square, Workers& workers) {
        require(square.ndim() == 2 && square.shape(0) == square.shape(1), "expected a square");
        return without_gil(cholesky, mutable_view(square), square.shape(0), PivotFloor{0, 1e-307},
                           &workers, std::span<double>());
      },
      "square"_a.noconvert(), "workers"_a);

  m.def(
      "regress",
      [](const StridedArray<double>& design, const Array<double>& y, const Array<double>& mean,
         const Array<double>& prior_root, double shape, double scale, Workers& workers) {
        const Matrix<const double> x = matrix(design);
        require(x.rows > 0 && y.size() == x.rows && mean.size() == x.cols &&
                    (prior_root.size() == x.cols || prior_root.size() == x.cols * x.cols),
                "sizes differ");
        const evidence::NormalInverseGamma prior{view(mean), view(prior_root), shape, scale};
        Array<double> mode(x.cols + 1), root({x.cols, x.cols});
        const auto [log_z, log_likelihood, variance] = without_gil(
            evidence::regress, x, view(y), prior, mutable_view(mode), mutable_view(root), workers);
        return py::make_tuple(log_z, log_likelihood, variance, mode, root);
      },
      "x"_a.noconvert(), "y"_a.noconvert(), "mean"_a.noconvert(), "prior_root"_a.noconvert(),
      "shape"_a, "scale"_a, "workers"_a);
}

void bind_audits(py::module_& m) {
  m.def(
      "checksum",
      [](const StridedArray<double>& values, bool ordered) {
        return without_gil(evidence::checksum, matrix(values), ordered);
      },
      "values"_a.noconvert(), "ordered"_a);
}

}  // namespace

void bind_evidence(py::module_ m) {
  bind_conjugate(m);
  bind_audits(m);
  py::class_<Sampler>(m, "Sampler")
      .def(py::init(
               [](Index dims, Index particles, double tol, Index max_calls, std::uint64_t seed) {
                 require(dims > 0 && particles >= 10 && max_calls >= 10, "settings out of range");
                 return Sampler({dims, particles, tol, max_calls, seed});
               }),
           "dims"_a, "particles"_a, "tol"_a, "max_calls"_a, "seed"_a)
      .def("propose",
           [](Sampler& self, Workers& workers) {
             require(self.outcome() == Outcome::kRunning, "the run is over");
             return copy_of(without_gil([&] { return self.propose(workers); }));
           })
      .def(
          "observe",
          [](Sampler& self, const Array<double>& values, const Array<double>& corrections,
             Workers& workers) {
            require(values.size() == self.pending() && values.size() > 0 &&
                        corrections.size() == values.size(),
                    "one value a point");
            without_gil([&] { self.observe(view(values), view(corrections), workers); });
          },
          "log_likelihoods"_a.noconvert(), "log_corrections"_a.noconvert(), "workers"_a)
      .def(
          "cover",
          [](Sampler& self, const Array<double>& mean, const Array<double>& covariance,
             Index calls) {
            const Index dims = self.estimate().draws().dims;
            require(mean.size() == dims && covariance.size() == dims * dims, "wrong shape");
            self.cover(view(mean), view(covariance), calls);
          },
          "mean"_a.noconvert(), "covariance"_a.noconvert(), "calls"_a)
      .def("draws",
           [](const Sampler& self) {
             const evidence::Batch& draws = self.estimate().draws();
             return py::make_tuple(copy_of(draws.z()), to_array(draws.log_likelihoods));
           })
      .def_property_readonly("outcome", outcome_name)
      .def_property_readonly("progress", &Sampler::progress)
      .def_property_readonly("error", &Sampler::error)
      .def_property_readonly("log_z", [](const Sampler& self) { return self.estimate().log_z(); });
}

}  // namespace occamx
