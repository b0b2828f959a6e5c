#include "bindings/common.hpp"

namespace occamx {

void bind_evidence(py::module_) {}

}  // namespace occamx
