// Numbers a column's labels in the order of their first appearance. Python's dictionaries and the
// dataframe libraries' own methods take several times as long as the fit that follows.
#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_map>

#include "bindings/arrow_stream.hpp"

namespace occamx {
namespace {

using arrow::Batch;

constexpr Index kMissing = -1, kUnseen = -2;
constexpr Index kRowsPerSignalCheck = 1 << 16;
/// Slots for recent labels, which spare most rows a look-up.
constexpr std::size_t kRecent = 251;

void check_signals(Index row) {
  if (row % kRowsPerSignalCheck == 0 && PyErr_CheckSignals() != 0) throw py::error_already_set();
}

py::tuple of_objects(const py::array& labels) {
  require(labels.ndim() == 1 && labels.dtype().kind() == 'O', "expected a vector of objects");
  const auto* cells = static_cast<const char*>(labels.data());
  const Index rows = labels.size(), stride = labels.strides(0);
  Array<Index> codes(rows);
  Index* out = codes.mutable_data();
  py::dict found;
  std::pair<PyObject*, Index> recent[kRecent] = {};
  for (Index row = 0; row < rows; ++row) {
    check_signals(row);
    PyObject* label;
    std::memcpy(&label, cells + row * stride, sizeof label);
    if (!label) label = Py_None;
    auto& [known, code] = recent[reinterpret_cast<std::uintptr_t>(label) / 16 % kRecent];
    if (known != label) {
      PyObject* held = PyDict_SetDefault(found.ptr(), label, py::int_(found.size()).ptr());
      if (!held) throw py::error_already_set();
      known = label, code = PyLong_AsLongLong(held);
    }
    out[row] = code;
  }
  return py::make_tuple(codes, py::list(found));
}

template <class T>
T cell(const Batch& batch, Index row, int buffer = 1) {
  return static_cast<const T*>(batch.buffers[buffer])[batch.offset + row];
}

bool is_null(const Batch& batch, Index row) {
  const Index at = batch.offset + row;
  return arrow::has_nulls(batch) &&
         !(static_cast<const std::uint8_t*>(batch.buffers[0])[at / 8] >> at % 8 & 1);
}

/// `layout` is the first letter of the format: short offsets, long offsets, or views.
std::string_view text(const Batch& batch, Index row, char layout) {
  const auto between = [&](Index begin, Index end, int buffer) {
    return std::string_view(static_cast<const char*>(batch.buffers[buffer]) + begin, end - begin);
  };
  if (layout == 'u')
    return between(cell<std::int32_t>(batch, row), cell<std::int32_t>(batch, row + 1), 2);
  if (layout == 'U') return between(cell<Index>(batch, row), cell<Index>(batch, row + 1), 2);
  const auto* view = static_cast<const std::int32_t*>(batch.buffers[1]) + 4 * (batch.offset + row);
  const Index length = view[0];
  if (length <= 12)
    return {reinterpret_cast<const char*>(view + 1), static_cast<std::size_t>(length)};
  return between(view[3], view[3] + length, 2 + view[2]);
}

/// Positions in a dictionary are never negative, so their signs do not matter.
Index position(const Batch& batch, Index row, char format) {
  if (format == 'c' || format == 'C') return cell<std::uint8_t>(batch, row);
  if (format == 's' || format == 'S') return cell<std::uint16_t>(batch, row);
  if (format == 'i' || format == 'I') return cell<std::uint32_t>(batch, row);
  return cell<Index>(batch, row);
}

class Texts {
 public:
  explicit Texts(char layout) : layout_(layout) { std::ranges::fill(recent_, Entry{{}, kUnseen}); }

  Index code(const Batch& batch, Index row) {
    if (is_null(batch, row)) return kMissing;
    const std::string_view label = text(batch, row, layout_);
    const std::size_t size = label.size();
    const std::size_t glance =
        size ? size + 7 * label[0] + 29 * label[size / 2] + 113 * label.back() : 0;
    Entry& entry = recent_[glance % kRecent];
    if (entry.second == kUnseen || entry.first != label) {
      const auto [held, is_new] = codes_.try_emplace(label, std::ssize(codes_));
      if (is_new) found.append(py::str(label.data(), size));
      entry = *held;
    }
    return entry.second;
  }

  py::list found;

 private:
  using Entry = std::pair<std::string_view, Index>;

  char layout_;
  Entry recent_[kRecent];
  std::unordered_map<std::string_view, Index> codes_;
};

py::object of_arrow(const py::capsule& capsule) {
  arrow::Owned<arrow::Schema> schema;
  arrow::Stream* stream = arrow::open(capsule, schema);
  const std::string_view format = (schema.dictionary ? *schema.dictionary : schema).format;
  if (format != "u" && format != "U" && format != "vu") return py::none();
  arrow::Batches batches;
  Array<Index> codes(arrow::drain(stream, batches));
  Index* out = codes.mutable_data();
  Texts texts(format[0]);
  for (const Batch& batch : batches) {
    std::vector<Index> known(batch.dictionary ? batch.dictionary->length : 0, kUnseen);
    for (Index row = 0; row < batch.length; ++row) {
      check_signals(row);
      if (!batch.dictionary || is_null(batch, row)) {
        *out++ = texts.code(batch, row);
        continue;
      }
      const Index at = position(batch, row, schema.format[0]);
      if (known.at(at) == kUnseen) known[at] = texts.code(*batch.dictionary, at);
      *out++ = known[at];
    }
  }
  return py::make_tuple(codes, texts.found);
}

}  // namespace

void bind_labels(py::module_ m) {
  m.def("of_objects", of_objects);
  m.def("of_arrow", of_arrow);
}

}  // namespace occamx
