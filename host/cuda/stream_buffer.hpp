#pragma once

#include <cstddef>
#include <memory>

#include "host/backends/cuda_module.hpp"

namespace sparsedoa::gpu {

/// As `CudaModule::allocate_stream_buffer`.
std::unique_ptr<StreamBuffer> allocate_stream_buffer(int device_index, void* stream,
                                                     std::size_t byte_count);

}  // namespace sparsedoa::gpu
