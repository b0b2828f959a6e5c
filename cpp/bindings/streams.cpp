#include <pybind11/stl.h>

#include <bit>
#include <optional>

#include "bindings/lanes.hpp"
#include "kernels/streams/running.hpp"
#include "kernels/streams/simulate.hpp"

namespace occamx {
namespace {

using streams::Encoding;
using streams::Tosses;

Encoding encoding_of(const py::dtype& dtype) {
  const auto size = static_cast<unsigned>(dtype.itemsize());
  if (dtype.kind() == 'b') return Encoding::kBool;
  if (dtype.kind() == 'f') {
    require(size == 4 || size == 8, "expected float32 or float64");
    return size == 4 ? Encoding::kFloat32 : Encoding::kFloat64;
  }
  require(dtype.kind() == 'i' || dtype.kind() == 'u', "expected real numbers");
  constexpr Encoding kBySize[] = {Encoding::kInt8, Encoding::kInt16, Encoding::kInt32,
                                  Encoding::kInt64};
  return kBySize[std::countr_zero(size)];
}

template <class T>
using PerLane = std::optional<Array<T>>;

template <class T>
std::span<const T> per_lane(const PerLane<T>& values, const LaneShape& shape) {
  if (!values) return {};
  require(values->size() == shape.outer * shape.inner, "expected one value a lane");
  return view(*values);
}

Tosses tosses_of(const py::array& x, Index trials, const PerLane<Index>& ones) {
  const Lanes<const char> bytes = lanes<char>(x);
  return {bytes, encoding_of(x.dtype()), trials, per_lane(ones, bytes)};
}

template <class Number>
auto running(bool (*kernel)(const Tosses&, Number*, Workers&)) {
  return [kernel](const py::array& x, py::array& out, Index trials, const PerLane<Index>& ones,
                  Workers& workers) {
    const Tosses tosses = tosses_of(x, trials, ones);
    return without_gil(kernel, tosses, lanes_output<Number>(out, tosses.bytes), workers);
  };
}

}  // namespace

void bind_streams(py::module_ m) {
  m.def("all_binary", [](const py::array& x, Workers& workers) {
    return without_gil(streams::all_binary, tosses_of(x, 0, {}), workers);
  });
  m.def("running_diff", running(streams::running_diff));
  m.def("running_ratio", running(streams::running_ratio));
  m.def("running_log_bayes_factor",
        [](double p, double a, double b, const PerLane<double>& earlier, const py::array& x,
           py::array& out, Index trials, const PerLane<Index>& ones, Workers& workers) {
          const Tosses tosses = tosses_of(x, trials, ones);
          return without_gil(streams::running_log_bayes_factor, tosses, p, a, b,
                             per_lane(earlier, tosses.bytes),
                             lanes_output<double>(out, tosses.bytes), workers);
        });
  m.def(
      "simulate",
      [](Index repeats, double p, std::uint64_t seed, Array<double>& zeros, Workers& workers) {
        require(zeros.ndim() == 2 && zeros.shape(0) == 5 && zeros.size() > 0 && repeats > 0,
                "expected five rows of trials");
        const auto row = [&](Index i) {
          return mutable_view(zeros).subspan(i * zeros.shape(1), zeros.shape(1));
        };
        const streams::Summary summary{row(0), row(1), row(2), row(3), row(4)};
        without_gil(streams::simulate, repeats, p, seed, summary, workers);
      },
      "repeats"_a, "p"_a, "seed"_a, "zeros"_a.noconvert(), "workers"_a);
}

}  // namespace occamx
