// Reads tables and columns through Arrow's C stream interface. Their own conversions to numpy take
// longer than our fastest kernels do, above all for bools and nulls.
#include "kernels/arrow.hpp"

#include <memory>

#include "bindings/arrow_stream.hpp"

namespace occamx {
namespace {

using arrow::Batch, arrow::Batches, arrow::Schema;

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
  arrow::Owned<Schema> schema;
  arrow::Stream* stream = arrow::open(capsule, schema);
  Schema* const only = &schema;
  const std::string formats =
      is_table ? formats_of({schema.children, static_cast<std::size_t>(schema.n_children)})
               : formats_of({&only, 1});
  const Index columns = std::ssize(formats);
  if (columns == 0) return py::none();

  auto batches = std::make_unique<Batches>();
  const Index rows = arrow::drain(stream, *batches);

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
