#include "bindings/common.hpp"

namespace occamx {

void bind_knn(py::module_) {}

}  // namespace occamx
