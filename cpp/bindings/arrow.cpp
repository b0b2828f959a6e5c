// Reads tables and columns through Arrow's C stream interface. Their own conversions to numpy take
// longer than our fastest kernels do, above all for bools and nulls.
#include "kernels/arrow.hpp"

#include <deque>
#include <memory>

#include "bindings/common.hpp"

namespace occamx {
namespace {

// The interface fixes the layout of these three.

struct Schema {
  const char *format, *name, *metadata;
  Index flags, n_children;
  Schema **children, *dictionary;
  void (*release)(Schema*);
  void* producer;
};

struct Batch {
  Index length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  Batch **children, *dictionary;
  void (*release)(Batch*);
  void* producer;
};

struct Stream {
  int (*get_schema)(Stream*, Schema*);
  int (*get_next)(Stream*, Batch*);
  const char* (*get_last_error)(Stream*);
  void (*release)(Stream*);
  void* producer;
};

template <class T>
struct Owned : T {
  Owned() : T{} {}
  Owned(const Owned&) = delete;
  ~Owned() {
    if (this->release) this->release(this);
  }
};

using Batches = std::deque<Owned<Batch>>;

bool has_nulls(const Batch& batch) { return batch.null_count != 0 && batch.buffers[0]; }

/// A letter a column, or none unless all hold plain numbers. Metadata may give numbers a meaning.
std::string formats_of(std::span<Schema* const> fields) {
  std::string formats;
  for (const Schema* field : fields) {
    const std::string_view format = field->format;
    const bool plain = format.size() == 1 && !field->dictionary && !field->metadata;
    if (!plain || arrow::kFormats.find(format) == format.npos) return {};
    formats += format;
  }
  return formats;
}

py::object read(const py::capsule& capsule, bool is_table, Workers& workers) {
  auto* stream = static_cast<Stream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (!stream) throw py::error_already_set();
  Owned<Schema> schema;
  require(stream->get_schema(stream, &schema) == 0, "cannot read the Arrow schema");
  Schema* const only = &schema;
  const std::string formats =
      is_table ? formats_of({schema.children, static_cast<std::size_t>(schema.n_children)})
               : formats_of({&only, 1});
  const Index columns = std::ssize(formats);
  if (columns == 0) return py::none();

  auto batches = std::make_unique<Batches>();
  Index rows = 0;
  while (true) {
    require(stream->get_next(stream, &batches->emplace_back()) == 0, "cannot read the Arrow data");
    if (!batches->back().release) break;
    rows += batches->back().length;
  }
  batches->pop_back();

  std::vector<arrow::Chunk> chunks;
  char format = formats[0];
  Index row = 0;
  for (const Batch& batch : *batches) {
    for (Index j = 0; j < columns; ++j) {
      const Batch& column = is_table ? *batch.children[j] : batch;
      const void* valid = has_nulls(column) ? column.buffers[0] : nullptr;
      chunks.push_back({formats[j], column.buffers[1], static_cast<const std::uint8_t*>(valid),
                        column.offset + (is_table ? batch.offset : 0), batch.length,
                        j * rows + row});
      if (formats[j] != format || (valid && format != 'f')) format = 'g';
    }
    row += batch.length;
  }

  const py::dtype dtype(std::string(1, "?bBhHiIqQfd"[arrow::kFormats.find(format)]));
  const Index item = dtype.itemsize();
  std::vector<Index> shape{rows, columns}, strides{item, item * rows};
  shape.resize(1 + is_table), strides.resize(1 + is_table);
  if (chunks.size() == 1 && !chunks[0].valid && format != 'b' && rows > 0) {
    const py::capsule owner(batches.get(), [](void* held) { delete static_cast<Batches*>(held); });
    batches.release();
    py::array shared(dtype, shape, strides,
                     static_cast<const char*>(chunks[0].values) + item * chunks[0].offset, owner);
    shared.attr("setflags")(false);
    return shared;
  }
  py::array out(dtype, shape, strides);
  without_gil(arrow::gather, chunks, format, out.mutable_data(), workers);
  return out;
}

}  // namespace

void bind_arrow(py::module_ m) { m.def("read", read); }

}  // namespace occamx
