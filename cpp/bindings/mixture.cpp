#include "bindings/common.hpp"

namespace occamx {

void bind_mixture(py::module_) {}

}  // namespace occamx
