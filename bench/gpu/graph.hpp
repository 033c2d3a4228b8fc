#pragma once

#include "host/cuda/resources.hpp"

namespace sparsedoa::bench {

/// An executable CUDA graph of the work that `enqueue_work` puts on `stream`.
class Graph {
 public:
  Graph(cudaStream_t stream, const auto& enqueue_work) {
    gpu::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin a capture");
    enqueue_work();
    cudaGraph_t graph = nullptr;
    gpu::check(cudaStreamEndCapture(stream, &graph), "end a capture");
    const gpu::UniqueHandle<cudaGraph_t, cudaGraphDestroy> owner(graph);
    cudaGraphExec_t executable = nullptr;
    gpu::check(cudaGraphInstantiate(&executable, graph, 0), "instantiate a graph");
    executable_.reset(executable);
  }

  void launch(cudaStream_t stream) const {
    gpu::check(cudaGraphLaunch(executable_.get(), stream), "launch a graph");
  }

 private:
  gpu::UniqueHandle<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace sparsedoa::bench
