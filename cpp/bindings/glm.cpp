#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <string>

#include "bindings/common.hpp"
#include "kernels/glm/predict.hpp"
#include "kernels/glm/prior.hpp"
#include "kernels/glm/start.hpp"

namespace occamx {
namespace {

using glm::Family;

/// `names` are in the order of the enumeration.
template <class Enum>
Enum named(const std::string& name, std::initializer_list<const char*> names) {
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "unknown name");
  return static_cast<Enum>(found - names.begin());
}

Family to_family(const std::string& name) {
  return named<Family>(
      name, {"gaussian", "binomial", "poisson", "negative_binomial", "multinomial", "ordinal"});
}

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

std::unique_ptr<Model> make_model(const std::string& family_name, const StridedArray<double>& x,
                                  const Array<double>& y, const Array<double>& weights,
                                  const StridedArray<double>& offset, Index classes, bool intercept,
                                  Workers& workers) {
  const Family family = to_family(family_name);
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
  const Workers::Team team(workers);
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

py::tuple units(const Model& model) {
  const auto field = [&](double glm::ColumnUnits::* member) {
    Array<double> out(std::ssize(model.columns));
    std::ranges::transform(model.problem.units(), out.mutable_data(), member);
    return out;
  };
  using Units = glm::ColumnUnits;
  return py::make_tuple(field(&Units::centre), field(&Units::scale), field(&Units::mean),
                        field(&Units::reach));
}

py::tuple standard_prior(const Model& model, double scale, const Array<Index>& factors) {
  const std::span<const Index> bounds = view(factors);
  require(bounds.size() % 2 == 0 && std::ranges::is_sorted(bounds) &&
              (bounds.empty() || (bounds[0] >= 0 && bounds.back() <= std::ssize(model.columns))),
          "expected ascending pairs of columns");
  Array<double> mean(model.size()), precision({model.size(), model.size()});
  const double log_determinant = glm::standard_prior(model.problem, scale, bounds,
                                                     mutable_view(mean), mutable_view(precision));
  return py::make_tuple(mean, precision, log_determinant);
}

py::tuple standardise_target(const Array<double>& y, const Array<double>& weights,
                             const StridedArray<double>& offset, bool intercept) {
  const glm::Data data{Family::gaussian, {}, view(y), view(weights), matrix(offset), 2, intercept};
  require(y.size() > 0 && (weights.size() == 0 || weights.size() == y.size()) &&
              (data.offset.cols == 0 || data.offset.rows == y.size()),
          "expected one value a row");
  Array<double> out(y.size());
  const auto [centre, scale, magnitude] =
      without_gil(glm::standardise_target, data, mutable_view(out));
  return py::make_tuple(out, centre, scale, magnitude);
}

py::tuple restate(const Model& model, const Array<double>& coefficients,
                  const Array<double>& covariance, double target_scale) {
  const Index count = model.size() - (model.problem.data().family == Family::negative_binomial);
  require(coefficients.size() == count && covariance.size() == count * count,
          "expected every coefficient");
  Array<double> values(count, coefficients.data()), errors(count),
      restated({count, count}, covariance.data());
  model.problem.restate(mutable_view(values), mutable_view(restated), mutable_view(errors),
                        target_scale);
  return py::make_tuple(values, errors, restated);
}

using Column = std::variant<const double*, const std::int64_t*>;

/// A matrix, or a tuple of vectors, whose addresses are kept in `columns`.
glm::Rows to_rows(py::handle x, Index width, std::vector<Column>& columns) {
  const auto of_width = [&]<class T>(const StridedArray<T>& array) {
    require(matrix(array).cols == width, "x has the wrong width");
    return glm::Rows(matrix(array));
  };
  if (py::isinstance<StridedArray<double>>(x))
    return of_width(py::reinterpret_borrow<StridedArray<double>>(x));
  if (py::isinstance<StridedArray<float>>(x))
    return of_width(py::reinterpret_borrow<StridedArray<float>>(x));
  require(py::isinstance<py::tuple>(x) && width > 0 && Index(py::len(x)) == width,
          "expected floats, or a tuple of columns");
  const Index rows = py::len(x[py::int_(0)]);
  for (const py::handle column : x) {
    const bool whole = py::isinstance<Array<std::int64_t>>(column);
    require(whole || py::isinstance<Array<double>>(column), "expected float64 or int64 columns");
    const auto array = py::reinterpret_borrow<py::array>(column);
    require(array.size() == rows, "the columns differ in length");
    columns.push_back(whole ? Column(static_cast<const std::int64_t*>(array.data()))
                            : Column(static_cast<const double*>(array.data())));
  }
  return glm::Columns{columns, rows};
}

py::tuple predict(const std::string& family_name, const Array<double>& centres,
                  const Array<double>& slopes, const Array<double>& constants,
                  const Array<Index>& positions, py::handle x, const StridedArray<double>& offset,
                  const std::string& wanted, Workers& workers) {
  const auto output = named<glm::Output>(wanted, {"linear", "mean", "log_probability", "winner"});
  const Family family = to_family(family_name);
  const glm::Predictor model{family, view(centres), view(slopes), view(constants), view(positions)};
  std::vector<Column> addresses;
  const Index columns = centres.size();
  const glm::Rows source = to_rows(x, columns, addresses);
  const Index rows = std::visit([](const auto& each) { return each.rows; }, source);
  const Matrix<const double> offsets = matrix(offset);
  const Index classes = positions.size(),
              predictors = family == Family::ordinal ? 1 : constants.size();
  require(slopes.size() == predictors * columns &&
              constants.size() == (classes ? classes - 1 : 1) &&
              (classes > 1 || family != Family::ordinal) &&
              std::ranges::all_of(model.positions, [&](Index k) { return k >= 0 && k < classes; }),
          "the model's arrays do not match");
  require(offsets.cols == 0 || (offsets.cols == predictors && offsets.rows == rows),
          "expected an offset for each row and predictor");
  require(classes > 0 ? output != glm::Output::linear || classes == 2 : output == glm::Output::mean,
          "the model has no such output");
  const auto run = [&](std::span<double> out, std::span<Index> winners) {
    return without_gil(glm::predict, model, source, offsets, output, out, winners, workers);
  };
  if (output == glm::Output::winner) {
    Array<Index> winners(rows);
    return py::make_tuple(winners, run({}, mutable_view(winners)));
  }
  const bool vector = classes == 0 || output == glm::Output::linear;
  using Columns = py::array_t<double, py::array::f_style>;
  Columns out = vector ? Columns(rows) : Columns({rows, classes});
  return py::make_tuple(out, run({out.mutable_data(), static_cast<std::size_t>(out.size())}, {}));
}

}  // namespace

void bind_glm(py::module_ m) {
  m.attr("NUISANCE_SD") = glm::kNuisanceSd;
  m.def("standardise_target", &standardise_target);
  m.def("predict", &predict);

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
      .def("standard_prior", &standard_prior)
      .def("restate", &restate)
      .def("saturated", [](const Model& model, double theta) {
        return model.problem.counts().saturated(theta);
      });
}

}  // namespace occamx
