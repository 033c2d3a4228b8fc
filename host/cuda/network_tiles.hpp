// The network as a sequence of kernels and cuBLAS calls, on one tile of blocks at a time.
#pragma once

#include "host/cuda/algebra.hpp"
#include "host/cuda/plan.hpp"
#include "host/cuda/resources.hpp"
#include "kernels/cuda/network.hpp"

namespace sparsedoa::gpu {

class TiledNetwork {
 public:
  TiledNetwork(const Plan& plan, cudaStream_t stream);

  void set_stream(cudaStream_t stream) {
    stream_ = stream;
    algebra_.set_stream(stream);
  }
  void reserve(int block_count);
  void run(const kernels::NetworkBatch& batch) const;

 private:
  struct LayerSteps;

  /// Calls `visit(buffer, element count per block)`.
  void for_each_buffer(auto visit);
  void notify_stage_queued(std::string_view stage) const {
    plan_.tuning.after_stage(stage, stream_);
  }

  const Plan& plan_;
  cudaStream_t stream_;
  Algebra algebra_;
  int max_tile_size_ = 0;
  Buffer<float> observations_, noise_covariances_, spectra_, grid_parts_, lag_parts_, scratch_;
  Buffer<float> matrices_, inverse_factors_;
  Buffer<float*> matrix_pointers_, inverse_factor_pointers_;
  Buffer<int> info_;
};

}  // namespace sparsedoa::gpu
