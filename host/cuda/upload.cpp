#include "host/cuda/upload.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace sparsedoa::gpu {
namespace {

/// The address range of a view, from its lowest byte to its highest.
struct ByteRange {
  explicit ByteRange(const Snapshots& input) : begin(static_cast<const std::byte*>(input.data)) {
    struct Axis {
      std::int64_t length;
      std::int64_t stride;
    };
    std::array<Axis, 3> axes = {{{input.blocks, input.block_stride},
                                 {input.sensors, input.sensor_stride},
                                 {input.columns(), input.snapshot_stride}}};
    std::ranges::sort(axes, {}, [](Axis axis) { return std::abs(axis.stride); });
    std::int64_t element_count = 1;
    for (const auto [length, stride] : axes) {
      has_gaps |= length > 1 && std::abs(stride) > element_count;
      element_count += (length - 1) * std::abs(stride);
      if (stride < 0) begin += (length - 1) * stride * input.element_bytes();
    }
    size = element_count * input.element_bytes();
  }

  const std::byte* begin;
  std::size_t size = 0;
  bool has_gaps = false;
};

bool is_pinned(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "get the attributes of a pointer");
  return attributes.type == cudaMemoryTypeHost;
}

/// Copies elements `first` to `last` of the input, indexed as if it were contiguous.
template <std::int64_t kElementBytes>
void gather_elements(const Snapshots& input, std::int64_t first, std::int64_t last,
                     std::byte* destination) {
  const std::int64_t column_count = input.columns();
  const std::int64_t stride = input.snapshot_stride;
  std::int64_t row = first / column_count;
  for (std::int64_t column = first % column_count; first < last; ++row, column = 0) {
    const std::int64_t count = std::min(column_count - column, last - first);
    const std::int64_t offset = row / input.sensors * input.block_stride +
                                row % input.sensors * input.sensor_stride + column * stride;
    const auto* const source = static_cast<const std::byte*>(input.data) + offset * kElementBytes;
    if (stride == 1) {
      std::memcpy(destination, source, count * kElementBytes);
    } else {
      for (std::int64_t t = 0; t < count; ++t) {
        std::memcpy(destination + t * kElementBytes, source + t * stride * kElementBytes,
                    kElementBytes);
      }
    }
    first += count;
    destination += count * kElementBytes;
  }
}

}  // namespace

std::size_t get_block_bytes(const Snapshots& input) {
  return input.sensors * input.columns() * input.element_bytes();
}

bool needs_staging(const Snapshots& input) {
  const ByteRange range(input);
  return range.has_gaps || !is_pinned(range.begin) || !is_pinned(range.begin + range.size - 1);
}

void Uploader::reserve(std::size_t byte_count) {
  // cudaMalloc aligns to this. The emulator aligns the end of a buffer instead.
  constexpr std::size_t kAlignment = 256;
  samples_.reserve((byte_count + kAlignment - 1) / kAlignment * kAlignment);
  for (StagingBuffer& buffer : staging_) {
    buffer.memory.reserve(std::min(byte_count, max_staging_bytes_));
  }
}

void Uploader::upload_in_chunks(std::size_t byte_count, cudaStream_t stream, auto fill) {
  // Earlier work may still be writing the input, or reading the staging buffers.
  check(cudaStreamSynchronize(stream), "synchronize a stream");
  for (std::size_t offset = 0, chunk = 0; offset < byte_count; offset += max_staging_bytes_) {
    const std::size_t chunk_bytes = std::min(max_staging_bytes_, byte_count - offset);
    StagingBuffer& buffer = staging_[chunk % staging_.size()];
    if (chunk++ >= staging_.size()) buffer.copied.synchronize();
    fill(offset, chunk_bytes, buffer.memory.data());
    copy_to_device(samples_.data() + offset, buffer.memory.data(), chunk_bytes, stream);
    buffer.copied.record(stream);
  }
}

Snapshots Uploader::enqueue_upload(const Snapshots& input, cudaStream_t stream) {
  const ByteRange range(input);
  Snapshots copy = input;
  copy.memory = Memory::device;
  if (range.has_gaps) {
    const std::int64_t size = input.element_bytes();
    const auto gather = size == 8 ? gather_elements<8> : gather_elements<16>;
    upload_in_chunks(input.blocks * get_block_bytes(input), stream,
                     [&](std::int64_t offset, std::int64_t byte_count, std::byte* buffer) {
                       gather(input, offset / size, (offset + byte_count) / size, buffer);
                     });
    copy.data = samples_.data();
    copy.snapshot_stride = 1;
    copy.sensor_stride = input.columns();
    copy.block_stride = input.sensors * input.columns();
    return copy;
  }

  if (needs_staging(input)) {
    upload_in_chunks(range.size, stream,
                     [&](std::size_t offset, std::size_t byte_count, std::byte* buffer) {
                       std::memcpy(buffer, range.begin + offset, byte_count);
                     });
  } else {
    copy_to_device(samples_.data(), range.begin, range.size, stream);
    input_copied_.record(stream);
    is_reading_input_ = true;
  }
  copy.data = samples_.data() + (static_cast<const std::byte*>(input.data) - range.begin);
  return copy;
}

void Uploader::wait_for_input() {
  if (std::exchange(is_reading_input_, false)) input_copied_.synchronize();
}

}  // namespace sparsedoa::gpu
