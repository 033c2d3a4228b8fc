// The unfolded network on one stream.
#pragma once

#include <optional>

#include "host/cuda/network_tiles.hpp"

namespace sparsedoa::gpu {

/// Selects the implementation for a batch, from `GpuTuning::path` and the sizes.
class Network {
 public:
  /// `plan` must outlive this object. The constructor allocates nothing and loads no library.
  Network(const Plan& plan, cudaStream_t stream) : plan_(plan), stream_(stream) {}

  void set_stream(cudaStream_t stream);

  /// Allocates for batches of up to `block_count` blocks. `run` then allocates nothing.
  void reserve(int block_count);

  /// Enqueues `pass` for blocks 0 to `block_count`, from the covariances in `records` to their
  /// peaks and, if `pass.writes_spectrum`, to `output.gamma` and `output.delta`.
  void run(const kernels::NetworkPass& pass, const kernels::Records& records, int block_count,
           const ResultView& output) const;

 private:
  /// Returns 0 unless the kernel with compile-time sizes runs.
  int get_fixed_warp_count() const;
  bool uses_tiles(int block_count) const;

  const Plan& plan_;
  cudaStream_t stream_;
  std::optional<TiledNetwork> tiles_;
  kernels::WorkspacePool resident_workspace_{};
  Buffer<float> resident_memory_;
};

}  // namespace sparsedoa::gpu
