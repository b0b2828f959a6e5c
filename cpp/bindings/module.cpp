#include <pybind11/pybind11.h>

namespace occamx {

void bind_arrow(pybind11::module_ m);
void bind_bootstrap(pybind11::module_ m);
void bind_counts(pybind11::module_ m);
void bind_curves(pybind11::module_ m);
void bind_evidence(pybind11::module_ m);
void bind_glm(pybind11::module_ m);
void bind_knn(pybind11::module_ m);
void bind_labels(pybind11::module_ m);
void bind_linear(pybind11::module_ m);
void bind_lists(pybind11::module_ m);
void bind_mixture(pybind11::module_ m);
void bind_pac(pybind11::module_ m);
void bind_ring(pybind11::module_ m);
void bind_shift(pybind11::module_ m);
void bind_streams(pybind11::module_ m);
void bind_subsets(pybind11::module_ m);
void bind_workers(pybind11::module_ m);

}  // namespace occamx

PYBIND11_MODULE(_core, m) {
  occamx::bind_workers(m);
  occamx::bind_arrow(m.def_submodule("arrow"));
  occamx::bind_bootstrap(m.def_submodule("bootstrap"));
  occamx::bind_counts(m.def_submodule("counts"));
  occamx::bind_curves(m.def_submodule("curves"));
  occamx::bind_evidence(m.def_submodule("evidence"));
  occamx::bind_glm(m.def_submodule("glm"));
  occamx::bind_knn(m.def_submodule("knn"));
  occamx::bind_labels(m.def_submodule("labels"));
  occamx::bind_linear(m.def_submodule("linear"));
  occamx::bind_lists(m.def_submodule("lists"));
  occamx::bind_mixture(m.def_submodule("mixture"));
  occamx::bind_pac(m.def_submodule("pac"));
  occamx::bind_ring(m.def_submodule("ring"));
  occamx::bind_shift(m.def_submodule("shift"));
  occamx::bind_streams(m.def_submodule("streams"));
  occamx::bind_subsets(m.def_submodule("subsets"));
}
