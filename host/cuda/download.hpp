// Results for host memory. All fields of a batch share one device buffer, so that one copy and one
// synchronization fetch them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "host/cuda/resources.hpp"
#include "host/plan/result_fields.hpp"

namespace sparsedoa::gpu {

/// The size of one block's results, in the fields that `output` has.
inline std::size_t get_block_bytes(const ResultView& output) {
  std::size_t byte_count = 0;
  for_each_present_field(output, [&](auto field) { byte_count += field.get_row_bytes(output); });
  return byte_count;
}

class Downloader {
 public:
  /// Allocates the buffers for up to `block_count` blocks with the fields of `output`.
  void reserve(const ResultView& output, std::int64_t block_count) {
    const std::size_t byte_count = visit_layout(output, block_count, [](auto, std::size_t) {});
    device_buffer_.reserve(byte_count);
    host_buffer_.reserve(byte_count);
  }

  /// Returns device arrays for `block_count` blocks, which `copy_to_output` writes to `output`.
  ResultView prepare_results(const ResultView& output, std::int64_t block_count) {
    output_ = output;
    block_count_ = block_count;
    ResultView view = output;
    view.memory = Memory::device;
    byte_count_ =
        visit_layout(output, block_count, [&]<class T>(ResultField<T> field, auto offset) {
          view.*field.pointer = reinterpret_cast<T*>(device_buffer_.data() + offset);
        });
    return view;
  }

  void enqueue_download(cudaStream_t stream) const {
    if (byte_count_ > 0) {
      copy_to_host(host_buffer_.data(), device_buffer_.data(), byte_count_, stream);
    }
  }

  /// Call it after the download has completed.
  void copy_to_output() const {
    visit_layout(output_, block_count_, [&](auto field, std::size_t offset) {
      std::memcpy(output_.*field.pointer, host_buffer_.data() + offset,
                  block_count_ * field.get_row_bytes(output_));
    });
  }

 private:
  /// Calls `visit(field, byte offset)` for each field of `output`, and returns the total size.
  static std::size_t visit_layout(const ResultView& output, std::int64_t block_count, auto visit) {
    constexpr std::size_t kAlignment = 128;  // a cache line
    std::size_t offset = 0;
    for_each_present_field(output, [&](auto field) {
      visit(field, offset);
      offset +=
          (block_count * field.get_row_bytes(output) + kAlignment - 1) / kAlignment * kAlignment;
    });
    return offset;
  }

  Buffer<std::byte> device_buffer_;
  PinnedBuffer<std::byte> host_buffer_;
  ResultView output_;
  std::int64_t block_count_ = 0;
  std::size_t byte_count_ = 0;
};

}  // namespace sparsedoa::gpu
