// Arrow's C stream interface, which polars speaks too.
#pragma once

#include <deque>

#include "bindings/common.hpp"

namespace occamx::arrow {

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

inline bool has_nulls(const Batch& batch) { return batch.null_count != 0 && batch.buffers[0]; }

/// The stream in a capsule from `__arrow_c_stream__`, with its schema read.
inline Stream* open(const py::capsule& capsule, Schema& schema) {
  auto* stream = static_cast<Stream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (!stream) throw py::error_already_set();
  require(stream->get_schema(stream, &schema) == 0, "cannot read the Arrow schema");
  return stream;
}

/// Takes all that is left of a stream, and returns its number of rows.
inline Index drain(Stream* stream, Batches& batches) {
  for (Index rows = 0;; rows += batches.back().length) {
    require(stream->get_next(stream, &batches.emplace_back()) == 0, "cannot read the Arrow data");
    if (batches.back().release) continue;
    batches.pop_back();
    return rows;
  }
}

}  // namespace occamx::arrow
