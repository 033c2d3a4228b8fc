// The buffers for one batch at a time, and the stream that orders their use.
#pragma once

#include "host/cuda/download.hpp"
#include "host/cuda/stages.hpp"
#include "host/cuda/upload.hpp"

namespace sparsedoa::gpu {

class Worker {
 public:
  explicit Worker(const Plan& plan);

  /// The device memory that `reserve` allocates per block, without that of `Stages`.
  std::size_t get_bytes_per_block(const Snapshots& input, const ResultView& output);
  /// Allocates the buffers for batches of up to `block_count` blocks like these.
  void reserve(const Snapshots& input, const ResultView& output, int block_count);

  /// Enqueues the following batches on `stream`, with no ordering against earlier calls.
  void set_stream(cudaStream_t stream);
  /// Enqueues the following batches on the caller's `stream`, after this worker's previous call.
  void begin_call(cudaStream_t stream);
  /// Enqueues the following batches on this worker's own stream, after `fork_event` too.
  void begin_forked_call(const Event& fork_event);
  /// Orders later work on the caller's `stream` after this call's batches.
  void end_call(cudaStream_t stream);
  /// After an exception: waits for the enqueued batches, and ignores errors.
  void abort_call() noexcept;

  void enqueue_batch(const kernels::Pipeline& pipeline, Snapshots input, const ResultView& output);
  /// Returns after the latest batch's last access to the caller's host memory.
  void complete_batch();

 private:
  /// Calls `visit(buffer, element count per block)`.
  void for_each_buffer(auto visit);

  const Plan& plan_;
  Stream own_stream_;
  cudaStream_t stream_ = own_stream_;  // the caller's only during a call
  Event call_ended_;
  Stages stages_;
  Uploader uploader_;
  Downloader downloader_;
  bool is_downloading_ = false;
  Buffer<float> covariances_;
  Buffer<kernels::BlockRecord> records_;
  Buffer<kernels::Peak> peaks_;
};

}  // namespace sparsedoa::gpu
