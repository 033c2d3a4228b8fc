#pragma once

#include "host/blocks/tensor.hpp"
#include "host/io/file.hpp"
#include "sparsedoa/error.hpp"

namespace sparsedoa::io {

struct PickledObjectsError : InputError {
  PickledObjectsError() : InputError("it holds pickled objects: save a plain complex array") {}
};

/// Reads the header of NumPy's format, versions 1 to 3, and leaves the stream at the first value.
/// Throws `InputError` unless it describes numbers, all of which the stream may still hold.
Tensor read_npy_header(ByteStream& stream);

}  // namespace sparsedoa::io
