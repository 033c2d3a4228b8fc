#pragma once

#include <cstddef>

#include "host/backends/cuda_module.hpp"
#include "host/cuda/device.hpp"
#include "host/cuda/resources.hpp"
#include "kernels/cuda/launch_config.hpp"
#include "kernels/policy/pipeline.hpp"

namespace sparsedoa {
class PipelineTables;
}

namespace sparsedoa::gpu {

/// The constant state that the streams of one estimator share.
struct Plan {
  GpuProperties device;
  GpuTuning tuning;
  bool uses_cusolver;
  kernels::Pipeline pipeline;     ///< With its tables on the device.
  const float* transposed_table;  ///< For `launch_resident_network`.

  // Of a stream's memory, half is for its batch, and a quarter each for the network and the search.

  std::size_t get_batch_bytes() const { return tuning.memory_bytes / tuning.stream_count / 2; }
  std::size_t get_network_bytes() const { return get_batch_bytes() / 2; }
  std::size_t get_search_bytes() const { return get_batch_bytes() / 2; }
};

/// Uploads `tables` to `table_memory` on the current device, which is `device`.
Plan make_plan(const GpuProperties& device, GpuTuning tuning, const PipelineTables& tables,
               Buffer<std::byte>& table_memory);

}  // namespace sparsedoa::gpu
