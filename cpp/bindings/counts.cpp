#include "bindings/common.hpp"

namespace occamx {

void bind_counts(py::module_) {}

}  // namespace occamx
