// All layers in one kernel, for any size: a thread block keeps one block's state in shared memory,
// or in global memory if it is too large, from R to the peaks.
#include <type_traits>

#include "kernels/cuda/network.hpp"
#include "kernels/cuda/warp_invert.cuh"

namespace sparsedoa::kernels {
namespace {

/// The `Algebra` of `Network` for a team of threads.
template <class Team>
struct TeamAlgebra {
  Team team;
  const float* transposed_table;

  __device__ void multiply_moments(const NetworkPlan<float>& plan, bool /*is_first_layer*/,
                                   EvenOddView<float> on_grid, EvenOddView<float> on_lags) const {
    multiply_parts<kMomentCount>(transposed_table,
                                 transposed_table + plan.half_grid_size * plan.row_count,
                                 plan.row_count, plan.half_grid_size, on_grid, on_lags);
  }

  template <int kFunctionCount>
  __device__ static void multiply_to_grid(const NetworkPlan<float>& plan, ProductRange range,
                                          EvenOddView<float> on_lags, EvenOddView<float> on_grid) {
    const int offset = range.first_row * plan.half_grid_size;
    multiply_parts<kFunctionCount>(plan.cosine + offset, plan.sine + offset, plan.half_grid_size,
                                   range.row_count,
                                   on_lags.offset_by(range.first_function, range.first_row),
                                   on_grid.offset_by(range.first_function, 0));
  }

  __device__ static void invert(SymmetricView<float> a, int order, float* panel) {
    invert_with_team(Team{}, a, order, panel);
  }

  /// output(f, o) = Σ_i table[i · output_count + o] input(f, i), with the cosines for the even
  /// parts and the sines for the odd parts.
  template <int kFunctionCount>
  __device__ static void multiply_parts(const float* cosine, const float* sine, int output_count,
                                        int input_count, EvenOddView<float> input,
                                        EvenOddView<float> output) {
    for (int o = Team::rank(); o < output_count; o += Team::size()) {
      Complex<float> sums[kFunctionCount] = {};
      for (int i = 0; i < input_count; ++i) {
        const Complex<float> entry{cosine[i * output_count + o], sine[i * output_count + o]};
        SPARSEDOA_UNROLL
        for (int f = 0; f < kFunctionCount; ++f) {
          const Complex<float> x = input.get(f, i);
          sums[f] = {sums[f].re + entry.re * x.re, sums[f].im + entry.im * x.im};
        }
      }
      SPARSEDOA_UNROLL
      for (int f = 0; f < kFunctionCount; ++f) output.set(f, o, sums[f]);
    }
    Team::sync();
  }
};

/// A `WarpTeam` always works in shared memory.
template <class Team>
__global__ void __launch_bounds__(kMaxThreadBlockSize, 1)
    resident_kernel(const __grid_constant__ NetworkBatch batch, const float* transposed_table,
                    const WorkspacePool global_workspace) {
  const bool uses_shared_memory = std::is_same_v<Team, WarpTeam> || global_workspace.size == 0;
  ScratchAllocator allocator(uses_shared_memory
                                 ? reinterpret_cast<float*>(shared_memory)
                                 : global_workspace.data +
                                       get_thread_block_index() * global_workspace.size);
  Network<float, TeamAlgebra<Team>> network(batch.plan, allocator, {Team{}, transposed_table});
  for (int block = get_thread_block_index(); block < batch.block_count;
       block += static_cast<int>(gridDim.x)) {
    network.initialize(batch.output.records.get_covariance(block));
    run_layers<float>(network, batch.pass);
    if (Team::rank() < kWarp) {
      store_network_output(WarpTeam{}, batch.plan, batch.pass.peak_count, network.spectrum,
                           network.on_grid.even, batch.output, block, 1);
    }
    Team::sync();
  }
}

}  // namespace

std::size_t get_resident_workspace_size(const NetworkPlan<float>& plan) {
  return Network<float, TeamAlgebra<ThreadBlockTeam>>::get_size(plan);
}

void launch_resident_network(const NetworkBatch& batch, const float* transposed_table,
                             WorkspacePool global_workspace, cudaStream_t stream) {
  const int order = batch.plan.get_order();
  const bool uses_shared_memory = global_workspace.size == 0;
  launch(uses_shared_memory && order <= kWarp ? resident_kernel<WarpTeam>
                                              : resident_kernel<ThreadBlockTeam>,
         make_per_thread_block_config(
             min(batch.block_count, global_workspace.count), order,
             uses_shared_memory ? get_resident_workspace_size(batch.plan) * sizeof(float) : 0),
         stream, batch, transposed_table, global_workspace);
}

}  // namespace sparsedoa::kernels
