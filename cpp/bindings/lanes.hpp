#pragma once

#include "bindings/common.hpp"
#include "kernels/lanes.hpp"

namespace occamx {

/// A three-dimensional array as lanes of T. With T = char, the strides count bytes.
template <class T>
Lanes<const T> lanes(const py::array& array) {
  require(array.ndim() == 3, "expected three dimensions");
  constexpr Index kItem = sizeof(T);
  return {{array.shape(0), array.shape(1), array.shape(2)},
          static_cast<const T*>(array.data()),
          array.strides(0) / kItem,
          array.strides(1) / kItem,
          array.strides(2) / kItem};
}

/// The memory of `out`, which has to be a C-contiguous array of T with one element a cell.
template <class T>
T* lanes_output(py::array& out, const LaneShape& shape) {
  require(py::isinstance<Array<T>>(out) && out.size() == shape.size(), "unsuitable output array");
  return static_cast<T*>(out.mutable_data());
}

}  // namespace occamx
