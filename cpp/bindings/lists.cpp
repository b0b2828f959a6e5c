// Reads lists of plain Python numbers, for which numpy takes a hundred times as long as our fastest
// kernels.
#include "bindings/common.hpp"

namespace occamx {
namespace {

using Items = std::span<PyObject* const>;

bool is_sequence(PyObject* object) {
  return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

Items items_of(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), static_cast<std::size_t>(Py_SIZE(sequence))};
}

// Each is false for an item that its type cannot hold. None of them runs Python code, so the lists
// cannot change while they are read.

bool read_item(PyObject* item, bool& out) {
  out = item == Py_True;
  return PyBool_Check(item);
}

bool read_item(PyObject* item, Index& out) {
  if (!PyLong_CheckExact(item) && !PyBool_Check(item)) return false;
  int overflow;
  out = PyLong_AsLongLongAndOverflow(item, &overflow);
  return !overflow;
}

bool read_item(PyObject* item, double& out) {
  if (Index whole; PyFloat_CheckExact(item)) {
    out = PyFloat_AS_DOUBLE(item);
  } else if (read_item(item, whole)) {
    out = static_cast<double>(whole);
  } else {
    out = kNaN;
    return item == Py_None;
  }
  return true;
}

template <class T>
py::object read_as(PyObject* outer, const std::vector<Index>& shape) {
  Array<T> array(shape);
  if (Py_SIZE(outer) != shape.front())
    return {};  // numpy may let other threads run as it allocates
  T* out = array.mutable_data();
  for (PyObject* row : shape.size() == 1 ? Items{&outer, 1} : items_of(outer)) {
    if (!is_sequence(row) || Py_SIZE(row) != shape.back()) return {};
    for (PyObject* item : items_of(row)) {
      if (!read_item(item, *out++)) return {};
    }
  }
  return array;
}

py::object read(const py::object& sequence) {
  PyObject* const outer = sequence.ptr();
  if (!is_sequence(outer) || Py_SIZE(outer) == 0) return py::none();
  std::vector<Index> shape{Py_SIZE(outer)};
  if (PyObject* first = items_of(outer)[0]; is_sequence(first) && Py_SIZE(first) > 0) {
    shape.push_back(Py_SIZE(first));
  }
  for (const auto attempt : {read_as<bool>, read_as<Index>, read_as<double>}) {
    if (py::object array = attempt(outer, shape)) return array;
  }
  return py::none();
}

}  // namespace

void bind_lists(py::module_ m) { m.def("read", read); }

}  // namespace occamx
