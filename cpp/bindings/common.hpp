// What every binding needs: array views, size checks and calls without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "kernels/matrix.hpp"
#include "kernels/workers.hpp"

namespace occamx {

namespace py = pybind11;
using namespace py::literals;

/// A C-contiguous array. Mark arguments `.noconvert()`: converting is the Python layer's job.
template <class T>
using Array = py::array_t<T, py::array::c_style>;

/// An array of any strides, to be read through matrix().
template <class T>
using StridedArray = py::array_t<T, 0>;

/// Guards memory, as a ValueError. Messages for users come from the Python layer.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> mutable_view(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

template <class T, int Flags>
Matrix<const T> matrix(const py::array_t<T, Flags>& array) {
  require(array.ndim() == 2, "expected a matrix");
  constexpr Index kItem = sizeof(T);
  return {array.data(), array.shape(0), array.shape(1), array.strides(0) / kItem,
          array.strides(1) / kItem};
}

template <class T, int Flags>
Matrix<T> mutable_matrix(py::array_t<T, Flags>& array) {
  const Matrix<const T> layout = matrix(array);
  return {array.mutable_data(), layout.rows, layout.cols, layout.row_stride, layout.col_stride};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

/// Raises on Ctrl-C, and otherwise passes the fraction done to `on_progress` unless that is None.
Workers::Poll poll_python(py::object on_progress);

/// The arguments are evaluated while the GIL is still held.
template <class Kernel, class... Arguments>
decltype(auto) without_gil(Kernel&& kernel, Arguments&&... arguments) {
  const py::gil_scoped_release release;
  return kernel(std::forward<Arguments>(arguments)...);
}

}  // namespace occamx
