#pragma once

#include <span>

#include "host/blocks/block_reader.hpp"

namespace sparsedoa::io {

/// The state of a stream between calls: the samples of incomplete blocks, in their stored format so
/// that they are converted as in one call, and the calibration.
class ChunkBuffer {
 public:
  /// Throws `InputError` unless `options` describe the blocks of a recording.
  ChunkBuffer(BlockingOptions options, const Estimator& estimator);

  /// Appends `chunk`, one block in host memory, and estimates every block that is then complete. If
  /// it throws, the chunk has not been appended.
  Result estimate_chunk(const SampleView& chunk, Estimator& estimator,
                        const std::stop_token& stop_token);
  /// Of the last call to `estimate_chunk`.
  const std::vector<std::string>& get_warnings() const { return warnings_; }

  /// Replaces the calibration that `estimator` was planned with.
  void set_calibration(std::span<const std::complex<double>> gains, const Estimator& estimator);
  void discard_pending_samples();
  std::int64_t get_pending_count() const { return pending_count_; }
  const BlockingOptions& get_options() const { return options_; }

 private:
  void copy_chunk(const SampleView& chunk);

  BlockingOptions options_;
  std::vector<std::complex<double>> correction_;
  std::shared_ptr<SampleAnalysis> analysis_;
  std::vector<std::string> warnings_;

  std::vector<std::byte> data_;
  SampleLayout layout_;  ///< Of `data_`: a row per channel, whose length is the capacity.
  std::int64_t pending_count_ = 0;
  std::int64_t skip_count_ = 0;  ///< Snapshots before the next block, if the hop exceeds a block.
};

}  // namespace sparsedoa::io
