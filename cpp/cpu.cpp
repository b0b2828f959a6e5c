// Says which core this CPU can run. A module of its own, because loading the wrong core is fatal.
#include <Python.h>

namespace {

PyObject* best_isa(PyObject*, PyObject*) {
#if OCCAMX_HAVE_V3
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    return PyUnicode_FromString("v3");
  }
#endif
  return PyUnicode_FromString("baseline");
}

PyMethodDef methods[] = {{"best_isa", best_isa, METH_NOARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cpu", nullptr, 0, methods, {}, {}, {}, {}};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() { return PyModuleDef_Init(&definition); }
