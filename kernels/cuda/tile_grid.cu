// The steps of a tile that are not in the lag domain: the observation, the learned update and the
// peaks.
#include "kernels/cuda/network.hpp"
#include "kernels/cuda/team.cuh"

namespace sparsedoa::kernels {
namespace {

__global__ void __launch_bounds__(kMaxThreadBlockSize)
    observation_kernel(const Tile tile, const Records records, float* global_scratch,
                       std::size_t global_scratch_size) {
  const NetworkPlan<float>& plan = tile.plan;
  const ThreadBlockTeam team;
  const int block = get_thread_block_index();
  float* const scratch = global_scratch_size > 0 ? global_scratch + block * global_scratch_size
                                                 : reinterpret_cast<float*>(shared_memory);
  compute_observation(team, plan, records.get_covariance(tile.first_block + block), plan.loading,
                      scratch, tile.get_observation(block),
                      tile.get_matrix(tile.noise_covariances, block));
  initialize_spectrum(team, plan, tile.get_spectrum(block));
  split_spectrum(team, plan, tile.get_spectrum(block), tile.get_grid_parts(block));
}

__global__ void update_kernel(const Tile tile, const LayerArguments<float> layer) {
  const int block = get_warp_index();
  if (block >= tile.block_count) return;
  const Spectrum<float> spectrum = tile.get_spectrum(block);
  const EvenOddView<float> on_grid = tile.get_grid_parts(block);
  update_grid(WarpTeam{}, tile.plan, tile.plan.weights[layer.index], on_grid, spectrum);
  if (!layer.is_last) split_spectrum(WarpTeam{}, tile.plan, spectrum, on_grid);
}

__global__ void output_kernel(const Tile tile, int peak_count, const NetworkOutput output) {
  const int block = get_warp_index();
  if (block >= tile.block_count) return;
  // `grid_parts` is unused after the last layer.
  float* const scratch = tile.grid_parts + std::ptrdiff_t{block} * tile.plan.grid_point_count;
  store_network_output(WarpTeam{}, tile.plan, peak_count, tile.get_spectrum(block), scratch, output,
                       tile.first_block + block, 1);
}

}  // namespace

std::size_t get_observation_scratch_size(const NetworkPlan<float>& plan) {
  const std::size_t size = ObservationScratch<float>::get_size(plan);
  return size * sizeof(float) <= kDefaultSharedMemoryLimit ? 0 : size;
}

void launch_observation(const Tile& tile, const Records& records, float* scratch,
                        cudaStream_t stream) {
  const std::size_t global_size = get_observation_scratch_size(tile.plan);
  const std::size_t shared_size =
      global_size > 0 ? 0 : ObservationScratch<float>::get_size(tile.plan);
  launch(observation_kernel,
         make_per_thread_block_config(tile.block_count, 2 * tile.plan.group_count,
                                      shared_size * sizeof(float)),
         stream, tile, records, scratch, global_size);
}

void launch_update(const Tile& tile, const LayerArguments<float>& layer, cudaStream_t stream) {
  launch(update_kernel, make_per_warp_config(tile.block_count), stream, tile, layer);
}

void launch_network_output(const Tile& tile, int peak_count, const NetworkOutput& output,
                           cudaStream_t stream) {
  launch(output_kernel, make_per_warp_config(tile.block_count), stream, tile, peak_count, output);
}

}  // namespace sparsedoa::kernels
