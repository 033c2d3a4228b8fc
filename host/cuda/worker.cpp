#include "host/cuda/worker.hpp"

#include <utility>

#include "kernels/cuda/covariance.hpp"

namespace sparsedoa::gpu {

Worker::Worker(const Plan& plan)
    : plan_(plan), stages_(plan, own_stream_), uploader_(plan.tuning.staging_bytes) {}

void Worker::for_each_buffer(auto visit) {
  visit(covariances_, kernels::square(plan_.pipeline.search.sensor_count));
  visit(records_, 1);
  visit(peaks_, plan_.pipeline.network_pass.peak_count);
}

std::size_t Worker::get_bytes_per_block(const Snapshots& input, const ResultView& output) {
  std::size_t byte_count = 0;
  for_each_buffer([&](auto& buffer, std::size_t n) { byte_count += n * sizeof(*buffer.data()); });
  if (input.memory == Memory::host) byte_count += get_block_bytes(input);
  if (output.memory == Memory::host) byte_count += get_block_bytes(output);
  return byte_count;
}

void Worker::reserve(const Snapshots& input, const ResultView& output, int block_count) {
  for_each_buffer([&](auto& buffer, std::size_t n) { buffer.reserve(n * block_count); });
  stages_.reserve(block_count);
  if (input.memory == Memory::host) uploader_.reserve(block_count * get_block_bytes(input));
  if (output.memory == Memory::host) downloader_.reserve(output, block_count);
}

void Worker::set_stream(cudaStream_t stream) {
  stream_ = stream;
  stages_.set_stream(stream);
}

void Worker::begin_call(cudaStream_t stream) {
  set_stream(stream);
  call_ended_.enqueue_wait(stream);
}

void Worker::begin_forked_call(const Event& fork_event) {
  begin_call(own_stream_);
  fork_event.enqueue_wait(own_stream_);
}

void Worker::end_call(cudaStream_t stream) {
  call_ended_.record(stream_);
  if (std::exchange(stream_, own_stream_) != stream) call_ended_.enqueue_wait(stream);
}

void Worker::abort_call() noexcept {
  cudaStreamSynchronize(std::exchange(stream_, own_stream_));
  is_downloading_ = false;
}

void Worker::enqueue_batch(const kernels::Pipeline& pipeline, Snapshots input,
                           const ResultView& output) {
  const bool needs_download = output.memory == Memory::host;
  const ResultView results =
      needs_download ? downloader_.prepare_results(output, input.blocks) : output;
  const kernels::Records records{pipeline.search.sensor_count, pipeline.network_pass.peak_count,
                                 covariances_.data(), records_.data(), peaks_.data()};

  if (input.memory == Memory::host) input = uploader_.enqueue_upload(input, stream_);
  plan_.tuning.after_stage("upload", stream_);
  kernels::launch_covariance(pipeline.channels, input, records, stream_);
  plan_.tuning.after_stage("covariance", stream_);
  stages_.run(pipeline, {pipeline.channels, input, records, results});
  if (needs_download) downloader_.enqueue_download(stream_);
  is_downloading_ = needs_download;
}

void Worker::complete_batch() {
  if (std::exchange(is_downloading_, false)) {
    check(cudaStreamSynchronize(stream_), "synchronize a stream");
    downloader_.copy_to_output();
  }
  uploader_.wait_for_input();
}

}  // namespace sparsedoa::gpu
