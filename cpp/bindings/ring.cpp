#include "bindings/common.hpp"

namespace occamx {

void bind_ring(py::module_) {}

}  // namespace occamx
