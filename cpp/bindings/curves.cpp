#include "bindings/common.hpp"

namespace occamx {

void bind_curves(py::module_) {}

}  // namespace occamx
