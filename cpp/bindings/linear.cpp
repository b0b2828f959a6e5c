#include "kernels/linear.hpp"

#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "kernels/qr.hpp"

namespace occamx {
namespace {

template <class T>
py::object predict(py::handle rows, std::span<const double> centre, std::span<const double> slopes,
                   double intercept, std::optional<int> threads) {
  const auto array = py::reinterpret_borrow<StridedArray<T>>(rows);
  if (array.ndim() != 2 || array.shape(0) == 0 || array.shape(1) != std::ssize(slopes)) {
    return py::none();
  }
  const auto address = reinterpret_cast<std::uintptr_t>(array.py::array::data());
  if ((address | array.strides(0) | array.strides(1)) % sizeof(T) != 0) return py::none();
  Array<double> out(array.shape(0));
  Workers workers(threads, poll_python(py::none()));
  const bool finite = without_gil(predict_linear<T>, matrix(array), centre, slopes, intercept,
                                  out.mutable_data(), workers);
  return finite ? py::object(out) : py::none();
}

}  // namespace

void bind_linear(py::module_ m) {
  m.def("qr", [](const StridedArray<double>& x, Workers& workers) {
    const Matrix<const double> values = matrix(x);
    return to_array(without_gil(qr_triangle_of, values, workers))
        .reshape({values.cols, values.cols});
  });
  m.def("predict",
        [](py::handle rows, py::handle centre, py::handle slopes, double intercept,
           std::optional<int> threads) -> py::object {
          const auto vector = [](py::handle values) {
            require(py::isinstance<Array<double>>(values), "expected contiguous float64");
            return view(py::reinterpret_borrow<Array<double>>(values));
          };
          const std::span<const double> shifts = vector(centre), weights = vector(slopes);
          require(shifts.size() == weights.size(), "expected one centre a slope");
          if (Py_TYPE(rows.ptr()) != Py_TYPE(slopes.ptr()))
            return py::none();  // a masked array, say
          if (py::isinstance<StridedArray<double>>(rows)) {
            return predict<double>(rows, shifts, weights, intercept, threads);
          }
          if (py::isinstance<StridedArray<float>>(rows)) {
            return predict<float>(rows, shifts, weights, intercept, threads);
          }
          return py::none();
        });
}

}  // namespace occamx
