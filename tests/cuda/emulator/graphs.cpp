#include "tests/cuda/emulator/graphs.hpp"

#include <memory>
#include <utility>
#include <vector>

#include "tests/cuda/emulator/machine.hpp"

struct CUuserObject_st {
  std::shared_ptr<void> object;
};

struct CUgraph_st {
  std::vector<std::function<void()>> nodes;
  std::vector<std::shared_ptr<void>> user_objects;
};

struct CUgraphExec_st {
  CUgraph_st graph;
};

namespace emulator {
namespace {

cudaStream_t captured_stream = nullptr;
cudaGraph_t captured_graph = nullptr;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
std::int64_t blocking_count = 0;

}  // namespace

cudaStream_t get_captured_stream() {
  return captured_stream;
}

bool is_capturing(cudaStream_t stream) {
  return stream != nullptr && stream == captured_stream;
}

void capture_work(std::function<void()> work) {
  captured_graph->nodes.push_back(std::move(work));
}

bool is_allocation_permitted() {
  return captured_stream == nullptr || capture_mode == cudaStreamCaptureModeRelaxed;
}

SynchronizationScope::SynchronizationScope(cudaStream_t stream)
    : queued_count_(get_queued_work_count()) {
  expect(!is_capturing(stream), "a synchronization with a captured stream");
}

SynchronizationScope::~SynchronizationScope() {
  if (get_queued_work_count() < queued_count_) ++blocking_count;
}

std::int64_t get_blocking_synchronization_count() {
  return blocking_count;
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(capture_mode, *mode);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stream == nullptr || captured_stream != nullptr) return cudaErrorStreamCaptureUnsupported;
  captured_stream = stream;
  captured_graph = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!is_capturing(stream)) return cudaErrorIllegalState;
  captured_stream = nullptr;
  *graph = std::exchange(captured_graph, nullptr);
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* /*id*/, cudaGraph_t* graph,
                                     const cudaGraphNode_t** /*dependencies*/,
                                     const cudaGraphEdgeData** /*edges*/, std::size_t* /*count*/) {
  *status = is_capturing(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  *graph = captured_graph;
  return cudaSuccess;
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer, cudaHostFn_t destroy,
                                 unsigned reference_count, unsigned /*flags*/) {
  expect(reference_count == 1, "an unsupported reference count for a user object");
  *object = new CUuserObject_st{{pointer, destroy}};
  return cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags) {
  expect(count == 1 && flags == cudaGraphUserObjectMove, "an unsupported use of a user object");
  graph->user_objects.push_back(object->object);
  delete object;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  enqueue(stream, [graph = executable->graph] {
    for (const auto& node : graph.nodes) node();
  });
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
