#include <algorithm>
#include <cmath>
#include <string>

#include "bindings/common.hpp"
#include "kernels/subsets/bayes_factor.hpp"
#include "kernels/subsets/best.hpp"
#include "kernels/subsets/factorise.hpp"
#include "kernels/subsets/methods.hpp"

namespace occamx {
namespace {

using namespace subsets;

Array<double> ranges(const StridedArray<double>& x, Workers& workers) {
  require(matrix(x).rows > 0, "expected at least one row");
  Array<double> out({Index{2}, x.shape(1)});
  const std::span<double> both = mutable_view(out);
  without_gil(column_ranges, matrix(x), both.first(x.shape(1)), both.last(x.shape(1)), workers);
  return out;
}

Array<double> triangle(const StridedArray<double>& x, const Array<double>& y,
                       const Array<double>& weights, const Array<double>& centres,
                       const Array<double>& scales, Workers& workers) {
  const Index rows = matrix(x).rows, cols = matrix(x).cols;
  require(y.size() == rows && (weights.size() == 0 || weights.size() == rows) &&
              centres.size() == cols + 1 && scales.size() == cols + 1,
          "sizes differ");
  Array<double> r({cols + 2, cols + 2});
  without_gil(factorise, matrix(x), view(y), view(weights), view(centres), view(scales),
              mutable_view(r), workers);
  return r;
}

Space make_space(const Array<Index>& starts, const Array<double>& log_odds,
                 const Array<double>& log_count_prior, int max_columns,
                 const Array<Index>& child_and_parent) {
  const Index terms = log_odds.size();
  const auto bounds = view(starts);
  require(starts.size() == terms + 1 && bounds.front() >= 0 && bounds.front() <= max_columns &&
              max_columns <= bounds.back() &&
              std::ranges::adjacent_find(bounds, std::greater_equal()) == bounds.end() &&
              log_count_prior.size() >= 1 && log_count_prior.size() <= terms + 1,
          "inconsistent space");
  Space space{{bounds.begin(), bounds.end()},
              {view(log_odds).begin(), view(log_odds).end()},
              {view(log_count_prior).begin(), view(log_count_prior).end()},
              max_columns,
              std::vector<std::vector<int>>(terms),
              std::vector<std::vector<int>>(terms)};
  const auto links = view(child_and_parent);
  for (std::size_t i = 0; i + 1 < links.size(); i += 2) {
    const Index child = links[i], parent = links[i + 1];
    require(std::min(child, parent) >= 0 && std::max(child, parent) < terms, "no such term");
    space.parents[child].push_back(parent);
    space.children[parent].push_back(child);
  }
  return space;
}

/// A regression with the arrays that its family reads.
struct Regression {
  Matrix<const double> checked_gram(const Space& space) const {
    const Matrix<const double> values = matrix(gram);
    require(values.rows == space.columns() + 1 && values.cols == values.rows, "sizes differ");
    return values;
  }

  std::unique_ptr<Family> family(const Space& space, Workers& workers) const {
    if (name == "gaussian") {
      return linear_family(checked_gram(space), prior, space.max_columns, least_unexplained);
    }
    require(matrix(x).cols == space.columns() && y.size() == matrix(x).rows &&
                (weights.size() == 0 || weights.size() == y.size()),
            "sizes differ");
    return without_gil(generalised_family, name == "binomial", matrix(x), view(y), view(weights),
                       prior, workers);
  }

  std::string name;
  SlopePrior prior;
  Array<double> gram;
  double least_unexplained;
  StridedArray<double> x;
  Array<double> y, weights;
};

/// The leaders' terms and coefficients are laid end to end.
void describe_leaders(Outcome& outcome, const Space& space, py::dict& out) {
  std::vector<double> probabilities, log_bayes_factors, shares, coefficients;
  std::vector<Index> starts{0}, columns;
  Average& average = outcome.average;
  for (const RankedModel& model : average.leaders.sorted()) {
    probabilities.push_back(std::exp(model.log_weight - outcome.log_total));
    log_bayes_factors.push_back(model.log_weight - space.log_prior(model.terms));
    shares.push_back(std::exp(model.log_mass - average.log_unit) / average.mass);
    columns.insert(columns.end(), model.columns.begin(), model.columns.end());
    coefficients.insert(coefficients.end(), model.mean.begin(), model.mean.end());
    starts.push_back(std::ssize(columns));
  }
  out["top"] = py::dict("probabilities"_a = to_array(probabilities),
                        "log_bayes_factors"_a = to_array(log_bayes_factors),
                        "shares"_a = to_array(shares), "starts"_a = to_array(starts),
                        "columns"_a = to_array(columns), "coefficients"_a = to_array(coefficients));
}

py::object describe(std::optional<Outcome> outcome, const Space& space) {
  if (!outcome) return py::none();
  const Average& average = outcome->average;
  std::vector<Index> keys;
  std::vector<double> products, together;
  for (const auto& [key, sums] : average.pairs) {
    keys.push_back(key);
    products.push_back(sums.product);
    together.push_back(sums.together);
  }
  py::dict out("mass"_a = average.mass, "noise"_a = average.noise,
               "separated"_a = average.separated, "mean"_a = to_array(average.mean),
               "by_count"_a = to_array(average.by_count), "pair_keys"_a = to_array(keys),
               "products"_a = to_array(products), "together"_a = to_array(together),
               "models"_a = outcome->models, "skipped"_a = outcome->skipped,
               "inclusion"_a = to_array(outcome->inclusion), "errors"_a = to_array(outcome->errors),
               "converged"_a = outcome->converged);
  describe_leaders(*outcome, space, out);
  return out;
}

py::object run_enumerate(const Regression& regression, const Space& space, Index leaders,
                         double budget, Workers& workers) {
  require(leaders > 0 && space.count() <= 0x1p53, "no leaders, or too many models");
  const auto family = regression.family(space, workers);
  return describe(without_gil(enumerate, *family, space, leaders, budget, workers), space);
}

py::object run_search(const Regression& regression, const Space& space, Index leaders,
                      double budget, double tolerance, bool all_or_nothing, Workers& workers) {
  require(leaders > 0 && matrix(regression.x).cols == space.columns() + 1, "sizes differ");
  const SearchSettings settings{tolerance, budget, all_or_nothing, leaders};
  return describe(
      without_gil(search, matrix(regression.x), regression.checked_gram(space), regression.prior,
                  regression.least_unexplained, space, settings, workers),
      space);
}

py::object run_sample(const Regression& regression, const Space& space, Index leaders,
                      double budget, double target_error, std::uint64_t seed, Workers& workers) {
  require(leaders > 0, "no leaders");
  const auto family = regression.family(space, workers);
  const SampleSettings settings{target_error, budget, seed, leaders};
  return describe(
      without_gil(sample, *family, regression.checked_gram(space), space, settings, workers),
      space);
}

py::tuple run_best(const StridedArray<double>& reduced, const Space& space, Workers& workers) {
  require(matrix(reduced).cols == space.columns() + 1, "sizes differ");
  std::vector<double> unexplained;
  py::list columns;
  for (const Subset& subset : without_gil(best_subsets, matrix(reduced), space, workers)) {
    unexplained.push_back(subset.unexplained);
    columns.append(to_array(std::vector<Index>(subset.columns.begin(), subset.columns.end())));
  }
  return py::make_tuple(to_array(unexplained), columns);
}

}  // namespace

void bind_subsets(py::module_ m) {
  m.attr("COLLINEAR") = kCollinear;
  m.def("ranges", ranges);
  m.def("triangle", triangle);
  py::class_<Space>(m, "Space").def(py::init(&make_space)).def("count", &Space::count);
  py::class_<Regression>(m, "Regression")
      .def(py::init([](std::string family, const std::string& prior, double rows, double g,
                       Array<double> gram, double least_unexplained, StridedArray<double> x,
                       Array<double> y, Array<double> weights) {
        require(rows >= 1 && least_unexplained >= 1e-30, "too few rows, or too fine a fit");
        return Regression{family, SlopePrior::named(prior, rows, g), gram, least_unexplained, x, y,
                          weights};
      }));
  m.def("enumerate", run_enumerate);
  m.def("search", run_search);
  m.def("sample", run_sample);
  m.def("best_subsets", run_best);
}

}  // namespace occamx
