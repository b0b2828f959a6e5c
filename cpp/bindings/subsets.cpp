#include "bindings/common.hpp"

namespace occamx {

void bind_subsets(py::module_) {}

}  // namespace occamx
