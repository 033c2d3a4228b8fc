#include "host/io/file_storage.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "host/support/require.hpp"

namespace sparsedoa::io {
namespace {

using Buffer = std::vector<std::byte>;

class FileStorage final : public Storage {
 public:
  explicit FileStorage(FileRange range) : range_(std::move(range)) {}

  SampleView load_region(const SampleLayout& region, Axis /*axis*/,
                         std::int64_t /*min_length*/) override {
    if (!region.is_contiguous()) return gather_region(region);
    // The engine reads it directly from the page cache.
    mappings_[1] = std::move(mappings_[0]);
    mappings_[0] = range_.file->map_range(range_.offset + region.offset, region.get_byte_count());
    return {mappings_[0].get(), {region.scalar, 0, region.shape, region.strides}};
  }

  std::optional<std::int64_t> count_bytes() override { return range_.byte_count; }

 private:
  /// Copies a strided region, keeping the order of its axes.
  SampleView gather_region(const SampleLayout& region) {
    // Axes that continue a run of adjacent bytes need no loop.
    std::array<std::int64_t, 4> lengths{1, 1, 1, 1};
    std::array<std::int64_t, 4> strides{};
    std::int64_t run_bytes = region.scalar.byte_count;
    int loop_count = 0;
    for (const Axis axis : region.sort_axes_by_stride()) {
      if (region.shape[axis] == 1) continue;
      if (loop_count == 0 && region.strides[axis] == run_bytes) {
        run_bytes *= region.shape[axis];
      } else {
        lengths[loop_count] = region.shape[axis];
        strides[loop_count++] = region.strides[axis];
      }
    }

    std::swap(buffers_[0], buffers_[1]);
    buffers_[0].resize(region.get_byte_count());
    std::byte* destination = buffers_[0].data();
    for (std::int64_t i = 0; i < lengths[1] * lengths[2] * lengths[3]; ++i) {
      const std::int64_t offset = region.offset + i % lengths[1] * strides[1] +
                                  i / lengths[1] % lengths[2] * strides[2] +
                                  i / lengths[1] / lengths[2] * strides[3];
      for (std::int64_t run = 0; run < lengths[0]; ++run, destination += run_bytes) {
        read_run(offset + run * strides[0], std::span(destination, run_bytes), strides[0]);
      }
    }
    return {buffers_[0].data(), region.to_packed()};
  }

  /// Runs that lie within a page of each other share one system call.
  void read_run(std::int64_t offset, std::span<std::byte> destination, std::int64_t stride) {
    constexpr std::int64_t kPageBytes = 4096;
    constexpr std::int64_t kCacheBytes = 1 << 18;
    if (stride > kPageBytes) return range_.file->read_at(range_.offset + offset, destination);
    if (offset < cache_offset_ ||
        offset + std::ssize(destination) > cache_offset_ + std::ssize(cache_)) {
      cache_offset_ = offset;
      cache_.resize(std::min(kCacheBytes, range_.byte_count - offset));
      range_.file->read_at(range_.offset + offset, cache_);
    }
    std::memcpy(destination.data(), cache_.data() + (offset - cache_offset_), destination.size());
  }

  FileRange range_;
  std::array<std::shared_ptr<const std::byte>, 2> mappings_;
  std::array<Buffer, 2> buffers_;
  Buffer cache_;
  std::int64_t cache_offset_ = 0;
};

class ConcatenatedStorage final : public Storage {
 public:
  explicit ConcatenatedStorage(std::vector<FileRange> ranges) : ranges_(std::move(ranges)) {
    for (const FileRange& range : ranges_) starts_.push_back(starts_.back() + range.byte_count);
  }

  SampleView load_region(const SampleLayout& region, Axis /*axis*/,
                         std::int64_t /*min_length*/) override {
    std::swap(buffers_[0], buffers_[1]);
    buffers_[0].resize(region.get_byte_count());
    std::int64_t position = region.offset;
    std::size_t index = std::ranges::upper_bound(starts_, position) - starts_.begin() - 1;
    for (std::span<std::byte> rest = buffers_[0]; !rest.empty(); position = starts_[++index]) {
      const FileRange& range = ranges_.at(index);
      const std::int64_t count = std::min(std::ssize(rest), starts_[index + 1] - position);
      range.file->read_at(range.offset + position - starts_[index], rest.first(count));
      rest = rest.subspan(count);
    }
    return {buffers_[0].data(), {region.scalar, 0, region.shape, region.strides}};
  }

 private:
  std::vector<FileRange> ranges_;
  std::vector<std::int64_t> starts_{0};  ///< Of each range in the concatenation, then its end.
  std::array<Buffer, 2> buffers_;
};

class StreamStorage final : public Storage {
 public:
  StreamStorage(std::unique_ptr<ByteStream> stream, std::int64_t expected_bytes)
      : stream_(std::move(stream)), expected_bytes_(expected_bytes) {}

  SampleView load_region(const SampleLayout& region, Axis axis, std::int64_t min_length) override {
    const std::int64_t entry_bytes = region.get_byte_count() / region.shape[axis];
    const bool is_sequential =
        region.is_contiguous() && (region.shape[axis] == 1 || region.strides[axis] == entry_bytes);
    if (!is_sequential && !scratch_copy_) copy_to_scratch_file();
    if (scratch_copy_) return scratch_copy_->load_region(region, axis, min_length);

    const std::int64_t available_bytes =
        fill_buffer(region.offset, min_length * entry_bytes, region.get_byte_count());
    SampleLayout loaded{region.scalar, 0, region.shape, region.strides};
    loaded.shape[axis] = std::min(region.shape[axis], available_bytes / entry_bytes);
    return {buffers_[0].data(), loaded};
  }

  std::optional<std::int64_t> count_bytes() override {
    skip_to(std::numeric_limits<std::int64_t>::max());
    return position_;
  }

 private:
  std::int64_t read_some(std::span<std::byte> destination) {
    const std::int64_t count = has_ended_ ? 0 : stream_->read_some(destination);
    position_ += count;
    has_ended_ = count == 0;
    if (has_ended_) require_expected_size(expected_bytes_, position_);
    return count;
  }

  void skip_to(std::int64_t offset) {
    while (position_ < offset && !has_ended_) {
      std::array<std::byte, 1 << 16> skipped;
      read_some(std::span(skipped).first(std::min(std::ssize(skipped), offset - position_)));
    }
  }

  /// Puts the bytes from `offset` on into the next buffer, and returns how many there are.
  std::int64_t fill_buffer(std::int64_t offset, std::int64_t min_bytes, std::int64_t max_bytes) {
    require(offset >= buffer_offset_,
            "blocks this long cannot overlap in a pipe or an archive: read them from a plain file");
    std::swap(buffers_[0], buffers_[1]);
    Buffer& buffer = buffers_[0];
    std::int64_t byte_count = std::max<std::int64_t>(position_ - offset, 0);
    buffer.resize(std::max({std::ssize(buffer), byte_count, max_bytes}));
    if (byte_count > 0) {
      std::memcpy(buffer.data(), buffers_[1].data() + (offset - buffer_offset_), byte_count);
    }
    skip_to(offset);
    buffer_offset_ = offset;

    // Beyond the minimum, only input that is already waiting is read, so that no result is delayed.
    while (!has_ended_ &&
           (byte_count < min_bytes || (byte_count < max_bytes && stream_->is_ready()))) {
      byte_count += read_some(std::span(buffer.data() + byte_count, max_bytes - byte_count));
    }
    return byte_count;
  }

  /// For blocks that are not stored one after another.
  void copy_to_scratch_file() {
    FileRange scratch{File::create_temporary()};
    append_stream(*stream_, scratch);
    position_ = scratch.byte_count;
    has_ended_ = true;
    require_expected_size(expected_bytes_, position_);
    scratch_copy_ = make_file_storage(std::move(scratch));
  }

  std::unique_ptr<ByteStream> stream_;
  std::int64_t expected_bytes_;
  std::int64_t position_ = 0;
  bool has_ended_ = false;
  std::array<Buffer, 2> buffers_;  ///< The first holds from `buffer_offset_` to `position_`.
  std::int64_t buffer_offset_ = 0;
  std::unique_ptr<Storage> scratch_copy_;
};

}  // namespace

std::unique_ptr<Storage> make_file_storage(FileRange range) {
  return std::make_unique<FileStorage>(std::move(range));
}

std::unique_ptr<Storage> make_concatenated_storage(std::vector<FileRange> ranges) {
  if (ranges.size() == 1) return make_file_storage(ranges.front());
  return std::make_unique<ConcatenatedStorage>(std::move(ranges));
}

std::unique_ptr<Storage> make_stream_storage(std::unique_ptr<ByteStream> stream,
                                             std::int64_t expected_bytes) {
  return std::make_unique<StreamStorage>(std::move(stream), expected_bytes);
}

void require_expected_size(std::int64_t expected_bytes, std::int64_t available_bytes) {
  require(available_bytes >= expected_bytes,
          "the header declares {} bytes, but only {} follow: the file is truncated, so copy or "
          "save it again",
          expected_bytes, available_bytes);
}

}  // namespace sparsedoa::io
