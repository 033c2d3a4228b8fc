#pragma once

#include <memory>
#include <vector>

#include "kernels/cpu/chunk.hpp"

namespace sparsedoa {

/// One thread's memory, which grows to the largest chunk that it has seen.
class CpuWorkspace {
 public:
  kernels::Chunk make_chunk(const kernels::Pipeline& pipeline, std::size_t scratch_bytes,
                            const Snapshots& input, const ResultView& output) {
    const int sensor_count = pipeline.search.sensor_count;
    const int peak_count = pipeline.network_pass.peak_count;
    const auto block_count = static_cast<std::size_t>(input.blocks);
    const auto grow = [&](auto& buffer, std::size_t size_per_block) {
      buffer.resize(std::max(buffer.size(), block_count * size_per_block));
      return buffer.data();
    };
    if (!scratch_) {
      scratch_ = std::make_unique_for_overwrite<CacheLine[]>(scratch_bytes / sizeof(CacheLine) + 1);
    }
    const kernels::Records records{sensor_count, peak_count,
                                   grow(covariances_, sensor_count * sensor_count),
                                   grow(records_, 1), grow(peaks_, peak_count)};
    return {{pipeline.channels, input, records, output},
            {grow(pending_, 1), block_count},
            scratch_.get()};
  }

 private:
  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  std::unique_ptr<CacheLine[]> scratch_;  // uninitialized, since most batches touch little of it
  std::vector<float> covariances_;
  std::vector<kernels::BlockRecord> records_;
  std::vector<kernels::Peak> peaks_;
  std::vector<int> pending_;
};

}  // namespace sparsedoa
