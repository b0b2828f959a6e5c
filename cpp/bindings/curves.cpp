#include <algorithm>
#include <cmath>

#include "bindings/common.hpp"
#include "kernels/curves/least_squares.hpp"
#include "kernels/subsets/bayes_factor.hpp"

namespace occamx {
namespace {

using Vector = Array<double>;

/// Reads Python's (size, period, nodes, scales). The tuple keeps the arrays alive.
curves::Basis read_basis(const py::tuple& fields) {
  require(py::isinstance<Vector>(fields[2]) && py::isinstance<Vector>(fields[3]), "not arrays");
  const curves::Basis basis{fields[0].cast<Index>(), fields[1].cast<double>(),
                            view(fields[2].cast<Vector>()), view(fields[3].cast<Vector>())};
  const Index nodes = std::min(basis.nodes.size(), basis.scales.size());
  require(basis.size > 0 && (basis.period == 0 ? basis.size <= nodes + 1 : !basis.nodes.empty()),
          "the basis has the wrong size");
  return basis;
}

void require_points(const Vector& x, const Vector& y) {
  require(x.size() > 1 && x.size() == y.size(), "x and y must have one size, above 1");
}

}  // namespace

void bind_curves(py::module_ m) {
  m.def(
      "choose_nodes",
      [](const Vector& x, Index degree, Workers& workers) {
        require(x.size() > 0 && degree >= 0, "nothing to choose");
        const auto [nodes, scales] = without_gil(curves::choose_nodes, view(x), degree, workers);
        return py::make_tuple(to_array(nodes), to_array(scales));
      },
      "x"_a.noconvert(), "degree"_a, "workers"_a);

  m.def(
      "factorise",
      [](const py::tuple& fields, const Vector& x, const Vector& y, Workers& workers) {
        require_points(x, y);
        const curves::Basis basis = read_basis(fields);
        const auto factor = without_gil(curves::factorise, basis, view(x), view(y), workers);
        return py::make_tuple(Vector({basis.size + 1, basis.size + 1}, factor.r.data()),
                              factor.shift, factor.unit, to_array(factor.rss), factor.determined);
      },
      "basis"_a, "x"_a.noconvert(), "y"_a.noconvert(), "workers"_a);

  m.def(
      "log_bayes_factors",
      [](const Vector& rss, const py::list& sizes, double rows) {
        const auto prior = subsets::SlopePrior::named("zellner-siow", rows, 0);
        py::list factors;
        for (const py::handle item : sizes) {
          const auto slopes = item.cast<Index>() - 1;
          const double left = rss.at(slopes);
          factors.append(left > 0 ? prior.posterior(left / rss.at(0), slopes).log_bayes_factor
                                  : HUGE_VAL);
        }
        return factors;
      },
      "rss"_a.noconvert(), "sizes"_a, "rows"_a);

  m.def(
      "leave_one_out",
      [](const py::tuple& fields, const Array<double>& r, double shift, double unit,
         const Vector& x, const Vector& y, Workers& workers) {
        require_points(x, y);
        const curves::Basis basis = read_basis(fields);
        require(std::min(matrix(r).rows, matrix(r).cols) > basis.size, "r is too small");
        return to_array(without_gil(curves::leave_one_out, basis, matrix(r), shift, unit, view(x),
                                    view(y), workers));
      },
      "basis"_a, "r"_a.noconvert(), "shift"_a, "unit"_a, "x"_a.noconvert(), "y"_a.noconvert(),
      "workers"_a);

  m.def(
      "predict",
      [](const py::tuple& fields, const Vector& coefficients, const StridedArray<double>& root,
         const Vector& x, Workers& workers) {
        const curves::Basis basis = read_basis(fields);
        require(coefficients.size() == basis.size && matrix(root).rows == basis.size,
                "sizes differ");
        Vector mean(x.size()), spread(matrix(root).cols > 0 ? x.size() : 0);
        without_gil(curves::predict, basis, view(coefficients), matrix(root), view(x),
                    mutable_view(mean), mutable_view(spread), workers);
        return py::make_tuple(mean, spread);
      },
      "basis"_a, "coefficients"_a.noconvert(), "root"_a.noconvert(), "x"_a.noconvert(),
      "workers"_a);
}

}  // namespace occamx
