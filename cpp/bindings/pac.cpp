#include "bindings/common.hpp"

namespace occamx {

void bind_pac(py::module_) {}

}  // namespace occamx
