// The network's kernels. Each `launch_` function enqueues work on `stream` and returns.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "kernels/cuda/launch_config.hpp"
#include "kernels/cuda/tile.hpp"
#include "kernels/network/network.hpp"
#include "kernels/network/peaks.hpp"

namespace sparsedoa::kernels {

/// A pass over the blocks from index 0 to `block_count` of `output.records`.
struct NetworkBatch {
  NetworkPlan<float> plan;
  NetworkPass pass;
  NetworkOutput output;
  int block_count;
};

// fixed_network.cu: all layers in one kernel, with compile-time sizes

/// Returns the warps that a multiprocessor with `shared_bytes` can run, or 0 if the kernel does not
/// serve `plan`.
int get_fixed_network_warp_count(const NetworkPlan<float>& plan, std::size_t shared_bytes);
/// `max_warp_count` is the non-zero result of `get_fixed_network_warp_count`.
void launch_fixed_network(const NetworkBatch& batch, int max_warp_count, int multiprocessor_count,
                          cudaStream_t stream);

// resident.cu: all layers in one kernel, for any size

/// Returns the floats that one block needs.
std::size_t get_resident_workspace_size(const NetworkPlan<float>& plan);
/// Works in shared memory if `global_workspace.size` is 0. `transposed_table` holds the cosines and
/// then the sines, each as half_grid_size × row_count.
void launch_resident_network(const NetworkBatch& batch, const float* transposed_table,
                             WorkspacePool global_workspace, cudaStream_t stream);

// tile_grid.cu: the steps on either side of the products that cuBLAS computes

/// Returns the floats of `scratch` per block: 0 if shared memory is large enough.
std::size_t get_observation_scratch_size(const NetworkPlan<float>& plan);
/// Writes z, W, the initial spectrum and its even and odd parts.
void launch_observation(const Tile& tile, const Records& records, float* scratch,
                        cudaStream_t stream);
/// Also writes the new spectrum's even and odd parts, unless the layer is the last.
void launch_update(const Tile& tile, const LayerArguments<float>& layer, cudaStream_t stream);
void launch_network_output(const Tile& tile, int peak_count, const NetworkOutput& output,
                           cudaStream_t stream);

// tile_inverse.cu: from the moments in `Tile::lag_parts` to the forms' coefficients, in place

/// Returns the shared memory that `launch_fused_inverse` needs.
std::size_t get_fused_inverse_bytes(const NetworkPlan<float>& plan);
void launch_fused_inverse(const Tile& tile, const LayerArguments<float>& layer,
                          cudaStream_t stream);
/// The step before cuSOLVER's.
void launch_assembly(const Tile& tile, const LayerArguments<float>& layer,
                     const SolverArrays& arrays, cudaStream_t stream);
/// The step after cuSOLVER's.
void launch_fold(const Tile& tile, const SolverArrays& arrays, cudaStream_t stream);

}  // namespace sparsedoa::kernels
