#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "bindings/common.hpp"
#include "kernels/glm/start.hpp"

namespace occamx {
namespace {

using glm::Family;

bool is_valid_target(const glm::Data& data) {
  if (data.family == Family::gaussian) return true;
  const bool counts = data.family == Family::poisson || data.family == Family::negative_binomial;
  const double bound = counts ? INFINITY : data.classes;
  return std::ranges::all_of(data.y, [&](double value) { return value >= 0 && value < bound; });
}

/// A problem with its solver, on all of its columns.
struct Model {
  Model(const glm::Data& data, Workers& workers) : problem(data, workers), columns(data.x.cols) {
    std::iota(columns.begin(), columns.end(), 0);
  }

  Index size() const { return problem.parameters(std::ssize(columns)); }

  glm::Prior prior(const Array<double>& mean, const Array<double>& precision) const {
    require(mean.size() == 0 || mean.size() == size(), "the prior's mean has the wrong size");
    require(precision.size() == mean.size() * size(), "the prior's precision has the wrong size");
    return {view(precision), view(mean)};
  }

  glm::Problem problem;
  glm::Solver solver{problem};
  std::vector<Index> columns;
  bool fitted = false;
};

std::unique_ptr<Model> make_model(Family family, const StridedArray<double>& x,
                                  const Array<double>& y, const Array<double>& weights,
                                  const StridedArray<double>& offset, Index classes, bool intercept,
                                  Workers& workers) {
  const glm::Data data{family,         matrix(x), view(y),  view(weights),
                       matrix(offset), classes,   intercept};
  const Index predictors = family == Family::multinomial ? classes - 1 : 1;
  require(data.x.rows > 0 && y.size() == data.x.rows, "x and y must have the same rows");
  require(weights.size() == 0 || weights.size() == y.size(), "expected a weight a row");
  require(data.offset.cols == 0 || (data.offset.cols == predictors && data.offset.rows == y.size()),
          "expected an offset for each row and predictor");
  require(classes >= 2 && is_valid_target(data), "y is out of range");
  require(family != Family::ordinal || !intercept, "an ordinal model has no intercept");
  return without_gil([&] { return std::make_unique<Model>(data, workers); });
}

glm::Fit fit(Model& model, const Array<double>& start, const Array<double>& mean,
             const Array<double>& precision, double tolerance, Workers& workers) {
  require(start.size() == 0 || start.size() == model.size(), "the start has the wrong size");
  glm::Settings settings{view(start), model.prior(mean, precision), tolerance, true};
  model.fitted = false;
  const py::gil_scoped_release release;
  std::vector<double> found;
  if (settings.start.empty()) {
    found = glm::find_start(model.problem, model.columns, settings, workers);
    settings.start = found;
  }
  const glm::Fit& result = model.solver.fit(model.columns, settings, workers);
  model.fitted = true;
  return result;
}

Array<double> covariance(Model& model, const Array<double>& mean, const Array<double>& precision,
                         Workers& workers) {
  require(model.fitted, "there is no fit yet");
  Array<double> out({model.size(), model.size()});
  without_gil([&, prior = model.prior(mean, precision), values = mutable_view(out)] {
    model.solver.use_expected_information(prior, workers);
    model.solver.covariance(values, workers);
  });
  return out;
}

Array<double> units(const Model& model) {
  Array<double> out({Index{4}, std::ssize(model.columns)});
  const Matrix<double> rows = mutable_matrix(out);
  for (Index j : model.columns) {
    const glm::ColumnUnits& column = model.problem.units()[j];
    rows(0, j) = column.centre;
    rows(1, j) = column.scale;
    rows(2, j) = column.mean;
    rows(3, j) = column.reach;
  }
  return out;
}

}  // namespace

void bind_glm(py::module_ m) {
  py::enum_<Family>(m, "Family")
      .value("gaussian", Family::gaussian)
      .value("binomial", Family::binomial)
      .value("poisson", Family::poisson)
      .value("negative_binomial", Family::negative_binomial)
      .value("multinomial", Family::multinomial)
      .value("ordinal", Family::ordinal);

  py::class_<glm::Fit>(m, "Fit")
      .def_property_readonly("status",
                             [](const glm::Fit& fit) {
                               constexpr const char* kNames[] = {"converged", "separated",
                                                                 "singular", "poisson_limit",
                                                                 "stalled"};
                               return kNames[static_cast<int>(fit.status)];
                             })
      .def_property_readonly("parameters",
                             [](const glm::Fit& fit) { return to_array(fit.parameters); })
      .def_readonly("log_likelihood", &glm::Fit::log_likelihood)
      .def_readonly("log_posterior", &glm::Fit::log_posterior)
      .def_readonly("log_determinant", &glm::Fit::log_determinant)
      .def_readonly("conditioning", &glm::Fit::conditioning)
      .def_readonly("iterations", &glm::Fit::iterations);

  py::class_<Model>(m, "Model")
      .def(py::init(&make_model), "family"_a, "x"_a.noconvert(), "y"_a.noconvert(),
           "weights"_a.noconvert(), "offset"_a.noconvert(), "classes"_a, "intercept"_a, "workers"_a,
           py::keep_alive<1, 3>(), py::keep_alive<1, 4>(), py::keep_alive<1, 5>(),
           py::keep_alive<1, 6>())
      .def("units", &units)
      .def("fit", &fit, "start"_a.noconvert(), "mean"_a.noconvert(), "precision"_a.noconvert(),
           "tolerance"_a, "workers"_a)
      .def("covariance", &covariance, "mean"_a.noconvert(), "precision"_a.noconvert(), "workers"_a)
      .def("information", [](const Model& model) { return to_array(model.solver.information()); })
      .def("null_fit",
           [](const Model& model) {
             Array<double> parameters(model.size());
             model.problem.null_fit(std::ssize(model.columns), mutable_view(parameters));
             return parameters;
           })
      .def("saturated", [](const Model& model, double theta) {
        return model.problem.counts().saturated(theta);
      });
}

}  // namespace occamx
