#include "host/cuda/network.hpp"

#include <algorithm>
#include <utility>

namespace sparsedoa::gpu {
namespace {

// The hardware limit of resident thread blocks.
constexpr int kThreadBlocksPerMultiprocessor = 32;

}  // namespace

int Network::get_fixed_warp_count() const {
  const GpuPath path = plan_.tuning.path;
  if (path != GpuPath::automatic && path != GpuPath::resident) return 0;
  return kernels::get_fixed_network_warp_count(plan_.pipeline.network, plan_.device.shared_bytes);
}

// A batch that does not fill the GPU is dominated by launches, of which a tile takes five per
// layer.
bool Network::uses_tiles(int block_count) const {
  if (plan_.tuning.path != GpuPath::automatic) return plan_.tuning.path != GpuPath::resident;
  return block_count > kThreadBlocksPerMultiprocessor * plan_.device.multiprocessor_count;
}

void Network::set_stream(cudaStream_t stream) {
  if (std::exchange(stream_, stream) != stream && tiles_) tiles_->set_stream(stream);
}

void Network::reserve(int block_count) {
  if (get_fixed_warp_count() > 0) return;
  if (uses_tiles(block_count)) {
    if (!tiles_) tiles_.emplace(plan_, stream_);
    tiles_->reserve(block_count);
  }
  if (uses_tiles(1)) return;

  const std::size_t size = kernels::get_resident_workspace_size(plan_.pipeline.network);
  const int multiprocessor_count = plan_.device.multiprocessor_count;
  if (size * sizeof(float) <= plan_.device.shared_bytes) {
    resident_workspace_ = {nullptr, 0, kThreadBlocksPerMultiprocessor * multiprocessor_count};
    return;
  }
  const std::size_t count =
      std::clamp<std::size_t>(plan_.get_network_bytes() / (size * sizeof(float)), 1,
                              std::min(block_count, multiprocessor_count));
  resident_workspace_ = {resident_memory_.reserve(count * size), size, static_cast<int>(count)};
}

void Network::run(const kernels::NetworkPass& pass, const kernels::Records& records,
                  int block_count, const ResultView& output) const {
  const kernels::NetworkBatch batch{
      plan_.pipeline.network, pass, {pass, records, output}, block_count};
  if (const int warp_count = get_fixed_warp_count(); warp_count > 0) {
    kernels::launch_fixed_network(batch, warp_count, plan_.device.multiprocessor_count, stream_);
  } else if (uses_tiles(block_count)) {
    return tiles_.value().run(batch);
  } else {
    kernels::launch_resident_network(batch, plan_.transposed_table, resident_workspace_, stream_);
  }
  plan_.tuning.after_stage("resident layers", stream_);
}

}  // namespace sparsedoa::gpu
