// Covariances on one CPU thread.
#pragma once

#include <cstddef>

#include "kernels/covariance/records.hpp"
#include "kernels/covariance/samples.hpp"
#include "kernels/cpu/isa.hpp"

namespace sparsedoa::kernels {

template <Isa>
std::size_t get_covariance_scratch_bytes(int sensor_count);

/// Writes the covariance and the `BlockRecord` of every block. `scratch` is aligned to 64 bytes.
template <Isa>
void compute_covariances(const ChannelPlan& plan, const Snapshots& input, const Records& records,
                         void* scratch);

}  // namespace sparsedoa::kernels
