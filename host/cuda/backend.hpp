#pragma once

#include <memory>

#include "host/backends/cuda_module.hpp"
#include "host/cuda/device.hpp"

namespace sparsedoa::gpu {

/// The network and the search on one GPU.
std::unique_ptr<Backend> make_backend(const Problem& problem, const GpuProperties& device,
                                      const GpuTuning& tuning);

}  // namespace sparsedoa::gpu
