#pragma once

#include <memory>

#include "host/backends/trial_device.hpp"
#include "host/cuda/device.hpp"

namespace sparsedoa::gpu {

/// Draws and scores a sweep's trials on a GPU's default stream.
std::unique_ptr<TrialDevice> make_trial_device(const GpuProperties& properties);

}  // namespace sparsedoa::gpu
