#include "host/cuda/backend.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <functional>
#include <optional>
#include <ranges>
#include <utility>

#include "host/cuda/capture.hpp"
#include "host/cuda/worker.hpp"
#include "host/plan/pipeline_tables.hpp"
#include "host/support/parallel.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::gpu {
namespace {

/// The arguments of one call, and its division into batches.
struct Call {
  std::int64_t get_batch_count() const { return (input.blocks + batch_size - 1) / batch_size; }

  void enqueue_batch(Worker& worker, std::int64_t batch) const {
    const std::int64_t first = batch * batch_size;
    const std::int64_t count = std::min<std::int64_t>(batch_size, input.blocks - first);
    worker.enqueue_batch(pipeline, input.slice(first, count), output.slice(first));
  }

  kernels::Pipeline pipeline;
  Snapshots input;
  ResultView output;
  cudaStream_t stream;
  int batch_size = 0;
};

/// The buffers of a captured call. No other call uses them while its graph exists, so the graph
/// stays valid when other buffers grow, and may run concurrently with other calls.
struct GraphWorker {
  GraphWorker(const Plan& plan, int block_capacity)
      : worker(plan), block_capacity(block_capacity) {}

  Worker worker;
  int block_capacity;
  std::weak_ptr<void> graph_lifetime;
};

class CudaBackend final : public Backend {
 public:
  /// `device` is the current device.
  CudaBackend(const Problem& problem, const GpuProperties& device, const GpuTuning& tuning)
      : tables_(problem),
        plan_(make_plan(device, tuning, tables_, table_memory_)),
        max_thread_count_(problem.threads) {
    workers_.emplace_back(plan_);
  }

  ~CudaBackend() override {
    destructor_guard_.emplace(plan_.device.index, std::nothrow);
    cudaDeviceSynchronize();  // calls and graphs may still be running on the caller's streams
  }

  std::string name() const override {
    const std::string_view path = kGpuPathNames[std::to_underlying(plan_.tuning.path)];
    return std::format("cuda:{}{}{}, {}", plan_.device.index, path.empty() ? "" : ":", path,
                       plan_.device.name);
  }

  void estimate(const Snapshots& input, const ResultView& output, void* stream,
                const std::stop_token& stop_token) override {
    const DeviceGuard guard(plan_.device.index);
    Call call{adapt_pipeline(plan_.pipeline, input.snapshots), input, output,
              static_cast<cudaStream_t>(stream)};
    if (cudaGraph_t graph = get_capture_graph(call.stream)) return capture_call(call, graph);
    // Memory that a graph allocates has no attributes before its launch, so captures skip this.
    check_memory_space(input.data, input.memory, plan_.device.index, "input");
    for_each_present_field(output, [&](const auto& field) {
      check_memory_space(output.*field.pointer, output.memory, plan_.device.index, "output");
    });
    try {
      run_call(call, stop_token);
    } catch (...) {
      // The caller may free its arrays next.
      for (Worker& worker : workers_) worker.abort_call();
      throw;
    }
  }

 private:
  void run_call(Call& call, const std::stop_token& stop_token) {
    const int worker_count = divide_into_batches(call);
    while (std::ssize(workers_) < worker_count) workers_.emplace_back(plan_);
    const auto workers = workers_ | std::views::take(worker_count);
    for (Worker& worker : workers) worker.reserve(call.input, call.output, call.batch_size);

    // Forking costs latency. A call that blocks forks nevertheless, since on the default stream it
    // would serialize with those of other threads.
    if (worker_count == 1 && call.output.memory == Memory::device) {
      workers_.front().begin_call(call.stream);
    } else {
      fork_event_.record(call.stream);
      for (Worker& worker : workers) worker.begin_forked_call(fork_event_);
    }

    // Batches go to the workers round-robin, and each worker belongs to one thread.
    const int thread_count = std::min(get_copy_thread_count(call), worker_count);
    const std::int64_t batch_count = call.get_batch_count();
    const auto run_batches = [&](std::int64_t thread, int /*unused*/) {
      const DeviceGuard guard(plan_.device.index);
      for (std::int64_t batch = 0; batch < batch_count + worker_count; ++batch) {
        const std::int64_t worker = batch % worker_count;
        if (worker % thread_count != thread) continue;
        throw_if_cancelled(stop_token);
        workers_[worker].complete_batch();
        if (batch < batch_count) call.enqueue_batch(workers_[worker], batch);
      }
    };
    parallel_for(thread_count, thread_count, std::cref(run_batches));
    for (Worker& worker : workers) worker.end_call(call.stream);
  }

  void capture_call(Call& call, cudaGraph_t graph) {
    require(call.input.memory == Memory::device && call.output.memory == Memory::device,
            "the stream is being captured into a CUDA graph, so the input and the output must both "
            "be in device memory");
    const RelaxedCaptureGuard capture_guard;
    // Growing or freeing a buffer would synchronize the device, which invalidates the capture.
    // Capacities are powers of two, so that few workers serve graphs of many sizes.
    call.batch_size = static_cast<int>(std::min<std::uint64_t>(
        std::bit_ceil<std::uint64_t>(call.input.blocks), get_max_batch_size(call)));
    auto entry = std::ranges::find_if(graph_workers_, [&](const GraphWorker& candidate) {
      return candidate.graph_lifetime.expired() && candidate.block_capacity >= call.batch_size;
    });
    if (entry == graph_workers_.end()) {
      graph_workers_.emplace_front(plan_, call.batch_size);
      entry = graph_workers_.begin();
    }
    entry->worker.reserve(call.input, call.output, entry->block_capacity);
    entry->graph_lifetime = track_graph_lifetime(graph);
    entry->worker.set_stream(call.stream);
    for (std::int64_t batch = 0; batch < call.get_batch_count(); ++batch) {
      call.enqueue_batch(entry->worker, batch);
    }
  }

  int get_max_batch_size(const Call& call) {
    const std::size_t byte_count = workers_.front().get_bytes_per_block(call.input, call.output);
    return static_cast<int>(std::clamp<std::size_t>(plan_.get_batch_bytes() / byte_count, 1,
                                                    plan_.tuning.max_batch_size));
  }

  /// Sets `call.batch_size` to an equal fraction for each stream, within the limits, and returns
  /// the worker count. Both are monotonic in the block count, so a smaller call allocates nothing.
  int divide_into_batches(Call& call) {
    const GpuTuning& tuning = plan_.tuning;
    const std::int64_t block_count = call.input.blocks;
    std::int64_t max_size = get_max_batch_size(call);
    std::int64_t min_size = std::min<std::int64_t>(tuning.min_batch_size, max_size);
    const std::size_t transfer_bytes =
        (call.input.memory == Memory::host ? get_block_bytes(call.input) : 0) +
        (call.output.memory == Memory::host ? get_block_bytes(call.output) : 0);
    if (transfer_bytes > 0) {
      const auto count_blocks = [&](std::size_t byte_count) {
        return static_cast<std::int64_t>(byte_count / transfer_bytes);
      };
      max_size = std::clamp<std::int64_t>(count_blocks(tuning.max_transfer_bytes), 1, max_size);
      min_size = std::clamp<std::int64_t>(count_blocks(tuning.min_transfer_bytes), 1,
                                          std::min(min_size, max_size));
    }
    const std::int64_t size = (block_count + tuning.stream_count - 1) / tuning.stream_count;
    call.batch_size = static_cast<int>(std::min(std::clamp(size, min_size, max_size), block_count));
    return static_cast<int>(
        std::min<std::int64_t>((block_count + min_size - 1) / min_size, tuning.stream_count));
  }

  /// One thread copies too slowly for the link to the GPU.
  int get_copy_thread_count(const Call& call) const {
    std::size_t block_bytes = call.output.memory == Memory::host ? get_block_bytes(call.output) : 0;
    if (call.input.memory == Memory::host && needs_staging(call.input.slice(0, call.batch_size))) {
      block_bytes += get_block_bytes(call.input);
    }
    return static_cast<int>(std::clamp<std::size_t>(
        call.input.blocks * block_bytes / plan_.tuning.min_transfer_bytes, 1, max_thread_count_));
  }

  std::optional<DeviceGuard> destructor_guard_;  // first, so that it is destroyed last
  PipelineTables tables_;
  Buffer<std::byte> table_memory_;
  Plan plan_;
  int max_thread_count_;
  Event fork_event_;
  std::deque<Worker> workers_;  // each is created when a call first needs it
  std::deque<GraphWorker> graph_workers_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Problem& problem, const GpuProperties& device,
                                      const GpuTuning& tuning) {
  const DeviceGuard guard(device.index);
  return std::make_unique<CudaBackend>(problem, device, tuning);
}

}  // namespace sparsedoa::gpu
