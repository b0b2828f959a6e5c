#include <algorithm>

#include "bindings/common.hpp"
#include "kernels/shift/features.hpp"
#include "kernels/shift/permute.hpp"

namespace occamx {
namespace {

struct Features {
  std::vector<shift::Column> columns;
  Index rows;
};

void require_below(const Array<Index>& indices, Index bound) {
  require(std::ranges::all_of(view(indices), [&](Index i) { return i >= 0 && i < bound; }),
          "an index is out of range");
}

Features describe(const StridedArray<double>& before, const StridedArray<double>& after,
                  const Array<bool>& ordered, Workers& workers) {
  const auto old_rows = matrix(before), new_rows = matrix(after);
  const Index rows = old_rows.rows + new_rows.rows;
  require(old_rows.cols == ordered.size() && new_rows.cols == ordered.size(), "sizes do not match");
  require(old_rows.rows > 0 && new_rows.rows > 0 && rows <= shift::kMaxRows,
          "too few or too many rows");
  return {without_gil(shift::describe, old_rows, new_rows, view(ordered), workers), rows};
}

template <class Read>
auto by_column(Read read) {
  return [read](const Features& features) {
    std::vector<decltype(read(features.columns[0]))> values;
    for (const auto& column : features.columns) values.push_back(read(column));
    return to_array(values);
  };
}

py::tuple permute(const Features& features, const Array<Index>& batches, Index chosen,
                  const Array<Index>& pairs, Index resamples, std::uint64_t seed,
                  Workers& workers) {
  const shift::Design design{matrix(batches), chosen, matrix(pairs), seed};
  const Index columns = std::ssize(features.columns);
  require(chosen > 0 && chosen < design.batches.cols && design.pairs.cols == 2 && resamples >= 0,
          "sizes do not match");
  require(design.batches.cols <= shift::kMaxBatches, "too many batches");
  require_below(batches, features.rows);
  require_below(pairs, columns);
  for (const Index column : view(pairs))
    require(!features.columns[column].features.empty(), "a pair is constant");
  Array<double> p_values(columns + 1), by_pair(design.pairs.rows), largest(resamples + 1);
  without_gil(shift::permute, features.columns, design,
              shift::Findings{mutable_view(p_values), mutable_view(by_pair), mutable_view(largest)},
              workers);
  return py::make_tuple(p_values, by_pair, largest);
}

Array<double> values(const Features& features, Index column, Index count,
                     const Array<Index>& rows) {
  const shift::Column& own = features.columns.at(column);
  require(count >= 0 && count <= std::ssize(own.features), "too many features");
  require_below(rows, features.rows);
  Array<double> out({count, Index{rows.size()}});
  without_gil(shift::gather, own, view(rows), mutable_matrix(out));
  return out;
}

}  // namespace

void bind_shift(py::module_ m) {
  py::class_<Features>(m, "Features")
      .def(py::init(&describe), "before"_a.noconvert(), "after"_a.noconvert(),
           "ordered"_a.noconvert(), "workers"_a)
      .def_readonly("rows", &Features::rows)
      .def_property_readonly("widths", by_column([](const shift::Column& column) {
                               return Index(column.features.size());
                             }))
      .def_property_readonly("distances",
                             by_column([](const shift::Column& column) { return column.distance; }))
      .def("values", values, "column"_a, "count"_a, "rows"_a.noconvert())
      .def("permute", permute, "batches"_a.noconvert(), "chosen"_a, "pairs"_a.noconvert(),
           "resamples"_a, "seed"_a, "workers"_a);
}

}  // namespace occamx
