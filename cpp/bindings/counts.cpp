#include <algorithm>

#include "bindings/common.hpp"
#include "kernels/counts/fit.hpp"

namespace occamx {
namespace {

counts::Distribution distribution(Index code) {
  require(code >= 0 && code <= Index(counts::Distribution::kSelfAffirmation), "no such code");
  return static_cast<counts::Distribution>(code);
}

}  // namespace

void bind_counts(py::module_ m) {
  m.attr("MIN_SHAPE") = counts::kMinShape;
  m.attr("MAX_SHAPE") = counts::kMaxShape;
  m.attr("SELF_AFFIRMATION_STEPS") = counts::kSelfAffirmationSteps;

  m.def(
      "log_poisson",
      [](const Array<double>& values, const Array<double>& means) {
        require(values.size() == means.size(), "sizes differ");
        Array<double> out(values.size());
        std::ranges::transform(view(values), view(means), out.mutable_data(), counts::log_poisson);
        return out;
      },
      "counts"_a.noconvert(), "means"_a.noconvert());

  m.def(
      "log_probabilities",
      [](Index code, double a, double b, double c, const Array<double>& values, Workers& workers) {
        Array<double> out(values.size());
        without_gil(counts::log_probabilities_of_many, distribution(code),
                    counts::Parameters{a, b, c}, view(values), mutable_view(out), workers);
        return out;
      },
      "code"_a, "a"_a, "b"_a, "c"_a, "counts"_a.noconvert(), "workers"_a);

  m.def(
      "fit",
      [](const Array<Index>& codes, const Array<double>& values, const Array<double>& frequencies,
         Workers& workers) {
        require(values.size() > 0 && values.size() == frequencies.size(), "sizes differ");
        std::vector<counts::Distribution> kinds;
        for (const Index code : view(codes)) kinds.push_back(distribution(code));
        py::list fits;
        for (const auto& [parameters, log_likelihood, converged] :
             without_gil(counts::fit, kinds, view(values), view(frequencies), workers)) {
          const auto [a, b, c] = parameters;
          fits.append(py::make_tuple(py::make_tuple(a, b, c), log_likelihood, converged));
        }
        return fits;
      },
      "codes"_a.noconvert(), "values"_a.noconvert(), "frequencies"_a.noconvert(), "workers"_a);
}

}  // namespace occamx
