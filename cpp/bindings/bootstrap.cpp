#include "bindings/common.hpp"

namespace occamx {

void bind_bootstrap(py::module_) {}

}  // namespace occamx
