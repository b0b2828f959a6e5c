#include <string>

#include "bindings/common.hpp"
#include "kernels/subsets/bayes_factor.hpp"

namespace occamx {
namespace {

using namespace subsets;

py::tuple log_bayes_factors(const Array<double>& unexplained, const Array<Index>& sizes,
                            double rows, const std::string& prior, double g) {
  require(unexplained.size() == sizes.size(), "one size is needed for each fit");
  std::vector<Posterior> out(sizes.size());
  without_gil(posteriors, SlopePrior::named(prior, rows, g), view(unexplained), view(sizes),
              std::span(out));
  const auto column = [&](double Posterior::* field) {
    Array<double> values(sizes.size());
    for (std::size_t i = 0; i < out.size(); ++i) values.mutable_data()[i] = out[i].*field;
    return values;
  };
  return py::make_tuple(column(&Posterior::log_bayes_factor), column(&Posterior::shrinkage),
                        column(&Posterior::shrinkage_squared), column(&Posterior::noise));
}

}  // namespace

void bind_subsets(py::module_ m) {
  m.def("log_bayes_factors", log_bayes_factors, "unexplained"_a.noconvert(), "sizes"_a.noconvert(),
        "rows"_a, "prior"_a, "g"_a = 0.0);
}

}  // namespace occamx
