// Copies snapshots of any layout from host memory to the device.
#pragma once

#include <array>
#include <cstddef>

#include "host/cuda/resources.hpp"
#include "sparsedoa/snapshots.hpp"

namespace sparsedoa::gpu {

/// The size of one contiguous block.
std::size_t get_block_bytes(const Snapshots& input);

/// Whether the CPU must copy `input` to a pinned buffer first: it is pageable, or has gaps.
bool needs_staging(const Snapshots& input);

class Uploader {
 public:
  explicit Uploader(std::size_t staging_bytes) : max_staging_bytes_(staging_bytes) {}

  /// Allocates the buffers for batches of up to `byte_count` bytes.
  void reserve(std::size_t byte_count);
  /// Enqueues the copy, and returns a view of its destination. Input without gaps keeps its
  /// strides, so pinned, pageable and device input take the same kernels.
  Snapshots enqueue_upload(const Snapshots& input, cudaStream_t stream);
  /// Returns after the last read of the latest input.
  void wait_for_input();

 private:
  struct StagingBuffer {
    PinnedBuffer<std::byte> memory;
    Event copied;
  };

  /// `fill(offset, byte_count, buffer)` writes each chunk to a staging buffer.
  void upload_in_chunks(std::size_t byte_count, cudaStream_t stream, auto fill);

  std::size_t max_staging_bytes_;
  Buffer<std::byte> samples_;
  std::array<StagingBuffer, 2> staging_;  // the CPU fills one while the GPU reads the other
  Event input_copied_;
  bool is_reading_input_ = false;
};

}  // namespace sparsedoa::gpu
