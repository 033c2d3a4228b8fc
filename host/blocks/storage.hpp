#pragma once

#include <complex>
#include <memory>
#include <string>
#include <vector>

#include "host/blocks/layout_inference.hpp"
#include "sparsedoa/snapshots.hpp"

namespace sparsedoa::io {

/// A source of samples: memory, a file or a pipe.
class Storage {
 public:
  virtual ~Storage() = default;

  /// Loads `region` into memory, where it stays valid during the next call. A pipe waits only for
  /// the first `min_length` entries along `axis`, and returns fewer only at its end.
  virtual SampleView load_region(const SampleLayout& region, Axis axis,
                                 std::int64_t min_length) = 0;
  /// The total byte count, if the storage tracks it. A pipe is read to its end.
  virtual std::optional<std::int64_t> count_bytes() { return std::nullopt; }
  /// Empty unless the samples are already in memory.
  virtual std::optional<Memory> get_memory_space() const { return std::nullopt; }
};

class MemoryStorage final : public Storage {
 public:
  /// `owner`, if it is not null, keeps `data` alive.
  explicit MemoryStorage(const void* data, Memory memory = Memory::host,
                         std::shared_ptr<const void> owner = {})
      : data_(data), memory_(memory), owner_(std::move(owner)) {}

  SampleView load_region(const SampleLayout& region, Axis /*axis*/,
                         std::int64_t /*min_length*/) override {
    return {static_cast<const std::byte*>(data_), region};
  }
  std::optional<Memory> get_memory_space() const override { return memory_; }

 private:
  const void* data_;
  Memory memory_;
  std::shared_ptr<const void> owner_;
};

/// The samples of consecutive channels.
struct ChannelGroup {
  SampleLayout layout;
  std::unique_ptr<Storage> storage;
};

/// A continuous part of a recording. No block spans two segments.
struct Segment {
  std::int64_t length = 0;
  std::vector<std::int64_t> first_columns{};  ///< For each channel group.
  /// For each sensor, a factor for its samples. Empty if all are 1.
  std::vector<std::complex<double>> correction{};
  /// Segments with the same index have the same frequency and geometry.
  std::size_t array_index = 0;
};

struct Input {
  Input() = default;
  /// One array that holds every channel.
  Input(const InferredLayout& inferred, std::unique_ptr<Storage> storage) {
    groups.push_back({inferred.layout, std::move(storage)});
    if (!inferred.warning.empty()) warnings.push_back(inferred.warning);
  }

  /// In channel order, all of one scalar type. There are several if channels have their own files.
  std::vector<ChannelGroup> groups;
  /// If empty, the whole input is one segment.
  std::vector<Segment> segments;
  std::vector<std::string> warnings;
};

}  // namespace sparsedoa::io
