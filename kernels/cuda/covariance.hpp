// The covariance kernels.
#pragma once

#include <cuda_runtime.h>

#include "kernels/covariance/records.hpp"
#include "kernels/covariance/samples.hpp"

namespace sparsedoa::kernels {

/// Throws if this build has no code for the current GPU.
void check_kernels_load();

/// Enqueues the kernel that writes each block's covariance and `BlockRecord`.
void launch_covariance(const ChannelPlan& plan, const Snapshots& input, const Records& records,
                       cudaStream_t stream);
/// The kernel that `launch_covariance` uses for large arrays and long blocks.
void launch_staging_covariance(const ChannelPlan& plan, const Snapshots& input,
                               const Records& records, cudaStream_t stream);

}  // namespace sparsedoa::kernels
