#include "bindings/common.hpp"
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

}  // namespace

void bind_evidence(py::module_ m) {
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
          [](Sampler& self, const Array<double>& mean, const Array<double>& covariance) {
            const Index dims = self.estimate().draws().dims;
            require(mean.size() == dims && covariance.size() == dims * dims, "wrong shape");
            self.cover(view(mean), view(covariance));
          },
          "mean"_a.noconvert(), "covariance"_a.noconvert())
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
