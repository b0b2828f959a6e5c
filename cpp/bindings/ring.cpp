#include "kernels/ring/fill.hpp"

#include "bindings/lanes.hpp"

namespace occamx {
namespace {

template <class T>
ring::Shortfall fill(const py::array& values, py::array& out, const ring::Options& options,
                     Workers& workers) {
  require(py::isinstance<StridedArray<T>>(values), "expected float32 or float64");
  const Lanes<const T> source = lanes<T>(values);
  return without_gil(ring::fill<T>, source, options, lanes_output<T>(out, source), workers);
}

template <class T>
std::span<const T> times_of(const py::object& times, Index length) {
  require(py::isinstance<Array<T>>(times), "expected int64 or float64 times");
  const auto array = py::reinterpret_borrow<Array<T>>(times);
  require(array.size() == length, "expected one time a step");
  return view(array);
}

}  // namespace

void bind_ring(py::module_ m) {
  m.def("fill", [](const py::array& values, py::array& out, Index k, Index max_gap, bool ends_join,
                   const py::object& times, Workers& workers) {
    require(k > 0 && (times.is_none() || !ends_join), "invalid options");
    ring::Options options{k, max_gap, ends_join, {}};
    if (py::isinstance<Array<Index>>(times)) {
      options.times = times_of<Index>(times, values.shape(1));
    } else if (!times.is_none()) {
      options.times = times_of<double>(times, values.shape(1));
    }
    const ring::Shortfall shortfall = values.itemsize() == sizeof(float)
                                          ? fill<float>(values, out, options, workers)
                                          : fill<double>(values, out, options, workers);
    return py::make_tuple(shortfall.empty_lane, shortfall.undefined_mean);
  });
}

}  // namespace occamx
