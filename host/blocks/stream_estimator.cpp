#include "host/blocks/chunk_buffer.hpp"
#include "host/support/require.hpp"
#include "sparsedoa/stream.hpp"

namespace sparsedoa {

struct StreamEstimator::Impl {
  Impl(const Array& array, const StreamOptions& blocking, const Options& options)
      : estimator(array, options),
        buffer(
            {.snapshots = blocking.snapshots, .hop = blocking.hop, .channels = blocking.channels},
            estimator) {}

  Estimator estimator;
  io::ChunkBuffer buffer;
};

StreamEstimator::StreamEstimator(const Array& array, const StreamOptions& stream_options,
                                 const Options& options)
    : impl_(std::make_unique<Impl>(array, stream_options, options)) {}
StreamEstimator::StreamEstimator(StreamEstimator&&) noexcept = default;
StreamEstimator& StreamEstimator::operator=(StreamEstimator&&) noexcept = default;
StreamEstimator::~StreamEstimator() = default;

Result StreamEstimator::estimate(const Snapshots& chunk, const std::stop_token& stop_token) {
  require(chunk.memory == Memory::host && !chunk.is_covariance,
          "a chunk must be samples in host memory");
  require(chunk.snapshots == 0 || (chunk.snapshots > 0 && chunk.data != nullptr),
          "chunk.snapshots is {}: it must be 0, or positive with a non-null chunk.data",
          chunk.snapshots);
  const std::int64_t sample_bytes = chunk.element_bytes();
  const io::SampleLayout layout{
      {io::ScalarType::Kind::floating, static_cast<int>(sample_bytes / 2)},
      0,
      {chunk.blocks, chunk.sensors, chunk.snapshots, 2},
      {0, chunk.sensor_stride * sample_bytes, chunk.snapshot_stride * sample_bytes,
       sample_bytes / 2}};
  return impl_->buffer.estimate_chunk({static_cast<const std::byte*>(chunk.data), layout},
                                      impl_->estimator, stop_token);
}

void StreamEstimator::set_calibration(std::span<const std::complex<double>> gains) {
  impl_->buffer.set_calibration(gains, impl_->estimator);
}

void StreamEstimator::discard_pending_samples() {
  impl_->buffer.discard_pending_samples();
}

std::int64_t StreamEstimator::get_pending_count() const {
  return impl_->buffer.get_pending_count();
}

const Estimator& StreamEstimator::get_estimator() const {
  return impl_->estimator;
}

}  // namespace sparsedoa
