#include "bindings/common.hpp"

namespace occamx {

void bind_glm(py::module_) {}

}  // namespace occamx
