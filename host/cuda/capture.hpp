// Support for calls on a stream that the caller is capturing into a CUDA graph.
#pragma once

#include <memory>

#include "host/cuda/resources.hpp"

namespace sparsedoa::gpu {

/// Permits allocations on this thread while a stream is being captured.
class RelaxedCaptureGuard {
 public:
  /// It fails only if CUDA is unusable, which the next call reports with the cause.
  RelaxedCaptureGuard() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCaptureGuard(const RelaxedCaptureGuard&) = delete;
  RelaxedCaptureGuard& operator=(const RelaxedCaptureGuard&) = delete;
  ~RelaxedCaptureGuard() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// The graph into which `stream` is being captured, or null.
inline cudaGraph_t get_capture_graph(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph),
        "get a stream's capture status");
  return status == cudaStreamCaptureStatusActive ? graph : nullptr;
}

/// The result expires when `graph`, its clones and its executable graphs have been destroyed and
/// their launches have completed.
inline std::weak_ptr<void> track_graph_lifetime(cudaGraph_t graph) {
  using Token = std::shared_ptr<void>;
  auto token = std::make_unique<Token>(std::make_shared<char>());
  cudaUserObject_t object = nullptr;
  check(cudaUserObjectCreate(
            &object, token.get(), [](void* pointer) { delete static_cast<Token*>(pointer); }, 1,
            cudaUserObjectNoDestructorSync),
        "create a user object");
  const std::weak_ptr<void> lifetime = *token.release();
  check(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove),
        "attach a user object to a graph");
  return lifetime;
}

}  // namespace sparsedoa::gpu
