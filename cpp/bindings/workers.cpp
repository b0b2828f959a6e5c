#include <pybind11/stl.h>

#include <memory>

#include "bindings/common.hpp"

namespace occamx {

Workers::Poll poll_python(py::object on_progress) {
  return [on_progress](double fraction) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!on_progress.is_none()) on_progress(fraction);
  };
}

void bind_workers(py::module_ m) {
  m.def("usable_cores", [] { return Workers(std::nullopt, nullptr).threads(); });

  py::class_<Workers>(m, "Workers")
      .def(py::init([](std::optional<int> threads, py::object on_progress) {
             require(!threads || *threads > 0, "threads must be positive");
             return std::make_unique<Workers>(threads, poll_python(on_progress));
           }),
           "threads"_a, "on_progress"_a);
}

}  // namespace occamx
