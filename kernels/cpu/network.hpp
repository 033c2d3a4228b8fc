// The unfolded network on one CPU thread.
#pragma once

#include <cstddef>

#include "kernels/covariance/records.hpp"
#include "kernels/cpu/isa.hpp"
#include "kernels/network/plan.hpp"

namespace sparsedoa::kernels {

template <Isa>
std::size_t get_network_scratch_bytes(const NetworkPlan<float>& plan);

/// Runs `pass` on blocks 0 to `block_count`, from the covariances in `records` to their peaks and,
/// if `pass.writes_spectrum`, to `output.gamma` and `output.delta`. `scratch` is aligned to 64
/// bytes.
template <Isa>
void run_network(const NetworkPlan<float>& plan, const NetworkPass& pass, const Records& records,
                 int block_count, const ResultView& output, void* scratch);

}  // namespace sparsedoa::kernels
