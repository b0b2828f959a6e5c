#include <algorithm>

#include "bindings/common.hpp"
#include "kernels/knn/screen.hpp"
#include "kernels/knn/search.hpp"

namespace occamx {
namespace {

Index screen_size(Matrix<const double> donors) {
  require(donors.rows > 0 && donors.cols > 0, "there are no donors");
  require(donors.cols <= knn::kMaxColumns, "X may have at most 4,194,304 columns");
  return ceil_div(donors.rows, knn::kTileRows) * knn::tile_size(donors.cols);
}

py::tuple build_screen(const Array<double>& rows, const Array<double>& factors, Workers& workers) {
  const auto donors = matrix(rows);
  require(factors.size() == donors.cols, "sizes do not match");
  Array<double> centres(donors.cols);
  Array<float> tiles(screen_size(donors));
  const double zoom = without_gil(knn::build_screen, donors, view(factors), mutable_view(centres),
                                  mutable_view(tiles), workers);
  return py::make_tuple(centres, zoom, tiles);
}

py::tuple search(const Array<double>& rows, const Array<double>& factors,
                 const Array<double>& centres, double zoom, const Array<float>& tiles,
                 const StridedArray<double>& queries, const Array<bool>& wanted, Index k,
                 Workers& workers) {
  const knn::Donors donors{matrix(rows), view(factors), view(centres), zoom, view(tiles)};
  const auto targets = matrix(queries);
  const auto marks = matrix(wanted);
  const Index columns = donors.rows.cols;
  require(tiles.size() == screen_size(donors.rows) && factors.size() == columns &&
              centres.size() == columns,
          "the screen does not match the donors");
  require(targets.cols == columns && marks.cols == columns && marks.rows == targets.rows,
          "the queries do not match the donors");
  require(k > 0, "k must be positive");
  const Index cells = std::ranges::count(view(wanted), true);
  Array<double> values({k, cells}), distances({k, cells});
  without_gil(knn::search, donors, targets, marks,
              knn::Neighbours{mutable_matrix(values), mutable_matrix(distances)}, workers);
  return py::make_tuple(values, distances);
}

}  // namespace

void bind_knn(py::module_ m) {
  m.def("build_screen", build_screen, "rows"_a.noconvert(), "factors"_a.noconvert(), "workers"_a);
  m.def("search", search, "rows"_a.noconvert(), "factors"_a.noconvert(), "centres"_a.noconvert(),
        "zoom"_a, "tiles"_a.noconvert(), "queries"_a.noconvert(), "wanted"_a.noconvert(), "k"_a,
        "workers"_a);
}

}  // namespace occamx
