// The lag-domain step of a tile: assemble S, invert it, and sum the inverse by table row. Either
// one kernel does all three in shared memory, or one kernel runs before cuSOLVER and one after.
#include "kernels/cuda/network.hpp"
#include "kernels/cuda/warp_invert.cuh"

namespace sparsedoa::kernels {
namespace {

template <class Team>
__device__ void assemble_block(Team team, const Tile& tile, const LayerArguments<float>& layer,
                               SymmetricView<float> s) {
  const int block = get_thread_block_index();
  assemble_covariance(team, tile.plan, make_moment_reader(tile.plan, tile.get_lag_parts(block)),
                      tile.get_matrix(tile.noise_covariances, block),
                      compute_noise_scale(tile.plan.weights[layer.index], layer.snapshot_count), s);
}

/// `Team` is `WarpTeam` for an order of at most 32, and otherwise `ThreadBlockTeam`.
template <class Team>
__global__ void __launch_bounds__(kMaxThreadBlockSize)
    fused_inverse_kernel(const Tile tile, const LayerArguments<float> layer) {
  const int order = tile.plan.get_order();
  const int block = get_thread_block_index();
  auto* const panel = reinterpret_cast<float*>(shared_memory);
  const SymmetricView<float> s = tile.get_matrix(panel + get_panel_size(order), 0);
  assemble_block(Team{}, tile, layer, s);
  invert_with_team(Team{}, s, order, panel);
  fold_inverse(Team{}, tile.plan, s, tile.get_observation(block), tile.get_lag_parts(block));
}

__global__ void __launch_bounds__(kMaxThreadBlockSize)
    assembly_kernel(const Tile tile, const LayerArguments<float> layer, const SolverArrays arrays) {
  const ThreadBlockTeam team;
  const int block = get_thread_block_index();
  const SymmetricView<float> s = tile.get_matrix(arrays.matrices, block);
  const SymmetricView<float> identity = tile.get_matrix(arrays.inverse_factors, block);
  assemble_block(team, tile, layer, s);
  for (int i = team.rank(); i < Tile::get_matrix_size(tile.plan); i += team.size()) {
    identity.data[i] = i % (identity.stride + 1) == 0 ? 1 : 0;
  }
  if (team.rank() > 0) return;
  arrays.matrix_pointers[block] = s.data;
  arrays.inverse_factor_pointers[block] = identity.data;
}

__global__ void __launch_bounds__(kMaxThreadBlockSize)
    fold_kernel(const Tile tile, const SolverArrays arrays) {
  const ThreadBlockTeam team;
  const int block = get_thread_block_index();
  const SymmetricView<float> g = tile.get_matrix(arrays.matrices, block);
  if (arrays.info[block] != 0) {  // NaN, as from `invert_matrix`, if S is not positive definite
    for (int i = team.rank(); i < Tile::get_matrix_size(tile.plan); i += team.size()) {
      g.data[i] = NAN;
    }
    team.sync();
  }
  fold_inverse(team, tile.plan, g, tile.get_observation(block), tile.get_lag_parts(block));
}

}  // namespace

std::size_t get_fused_inverse_bytes(const NetworkPlan<float>& plan) {
  return (get_panel_size(plan.get_order()) + Tile::get_matrix_size(plan)) * sizeof(float);
}

void launch_fused_inverse(const Tile& tile, const LayerArguments<float>& layer,
                          cudaStream_t stream) {
  const int order = tile.plan.get_order();
  launch(order <= kWarp ? fused_inverse_kernel<WarpTeam> : fused_inverse_kernel<ThreadBlockTeam>,
         make_per_thread_block_config(tile.block_count, order, get_fused_inverse_bytes(tile.plan)),
         stream, tile, layer);
}

void launch_assembly(const Tile& tile, const LayerArguments<float>& layer,
                     const SolverArrays& arrays, cudaStream_t stream) {
  launch(assembly_kernel, make_per_thread_block_config(tile.block_count, tile.plan.get_order()),
         stream, tile, layer, arrays);
}

void launch_fold(const Tile& tile, const SolverArrays& arrays, cudaStream_t stream) {
  launch(fold_kernel, make_per_thread_block_config(tile.block_count, tile.plan.get_order()), stream,
         tile, arrays);
}

}  // namespace sparsedoa::kernels
