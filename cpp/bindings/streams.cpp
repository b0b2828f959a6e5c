#include "bindings/common.hpp"

namespace occamx {

void bind_streams(py::module_) {}

}  // namespace occamx
