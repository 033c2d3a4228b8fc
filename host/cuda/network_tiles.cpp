#include "host/cuda/network_tiles.hpp"

#include <algorithm>

namespace sparsedoa::gpu {

using kernels::kFormCount;
using kernels::kMomentCount;
using kernels::Tile;

/// The steps of `kernels::run_layer` on one tile.
struct TiledNetwork::LayerSteps {
  using Layer = kernels::LayerArguments<float>;

  const TiledNetwork& network;
  Tile tile;

  void compute_moments(const Layer& /*layer*/) const {
    network.algebra_.multiply_to_lags(tile);
    network.notify_stage_queued("to lags");
  }

  void invert_covariance(const Layer& layer) const {
    if (network.plan_.uses_cusolver) {
      const kernels::SolverArrays arrays{network.matrices_.data(), network.inverse_factors_.data(),
                                         network.matrix_pointers_.data(),
                                         network.inverse_factor_pointers_.data(),
                                         network.info_.data()};
      kernels::launch_assembly(tile, layer, arrays, network.stream_);
      network.algebra_.invert_matrices(tile, arrays);
      kernels::launch_fold(tile, arrays, network.stream_);
    } else {
      kernels::launch_fused_inverse(tile, layer, network.stream_);
    }
    network.notify_stage_queued("inverse");
  }

  void update_spectrum(const Layer& layer) const {
    network.algebra_.multiply_to_grid(tile, tile.plan.get_quadratic_range(), kMomentCount);
    network.algebra_.multiply_to_grid(tile, tile.plan.get_linear_range(),
                                      kernels::kLinearFormCount);
    network.notify_stage_queued("to grid");
    kernels::launch_update(tile, layer, network.stream_);
    network.notify_stage_queued("update");
  }
};

void TiledNetwork::for_each_buffer(auto visit) {
  const kernels::NetworkPlan<float>& plan = plan_.pipeline.network;
  visit(observations_, plan.get_order());
  visit(noise_covariances_, Tile::get_matrix_size(plan));
  visit(spectra_, 3 * plan.grid_point_count);
  visit(grid_parts_, 2 * kFormCount * plan.half_grid_size);
  visit(lag_parts_, 2 * kFormCount * plan.row_count);
  visit(scratch_, kernels::get_observation_scratch_size(plan));
  if (!plan_.uses_cusolver) return;
  visit(matrices_, Tile::get_matrix_size(plan));
  visit(inverse_factors_, Tile::get_matrix_size(plan));
  visit(matrix_pointers_, 1);
  visit(inverse_factor_pointers_, 1);
  visit(info_, 1);
}

TiledNetwork::TiledNetwork(const Plan& plan, cudaStream_t stream)
    : plan_(plan), stream_(stream), algebra_(stream, plan.uses_cusolver) {
  std::size_t bytes_per_block = 0;
  for_each_buffer([&](auto& buffer, std::size_t element_count) {
    bytes_per_block += element_count * sizeof(*buffer.data());
  });
  max_tile_size_ = static_cast<int>(std::clamp<std::size_t>(
      plan.get_network_bytes() / bytes_per_block, 1, plan.tuning.tile_size));
}

void TiledNetwork::reserve(int block_count) {
  for_each_buffer([&](auto& buffer, std::size_t element_count) {
    buffer.reserve(element_count * std::min(block_count, max_tile_size_));
  });
}

void TiledNetwork::run(const kernels::NetworkBatch& batch) const {
  for (int first = 0; first < batch.block_count; first += max_tile_size_) {
    const LayerSteps steps{*this,
                           {.plan = batch.plan,
                            .first_block = first,
                            .block_count = std::min(max_tile_size_, batch.block_count - first),
                            .observations = observations_.data(),
                            .noise_covariances = noise_covariances_.data(),
                            .spectra = spectra_.data(),
                            .grid_parts = grid_parts_.data(),
                            .lag_parts = lag_parts_.data()}};
    kernels::launch_observation(steps.tile, batch.output.records, scratch_.data(), stream_);
    notify_stage_queued("whitening");
    kernels::run_layers<float>(steps, batch.pass);
    kernels::launch_network_output(steps.tile, batch.pass.peak_count, batch.output, stream_);
    notify_stage_queued("peaks");
  }
}

}  // namespace sparsedoa::gpu
