#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace sparsedoa::kernels {

/// Throws if a call failed. `action` completes "CUDA could not ...".
inline void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // clears the error, which a later call would otherwise report again
  throw std::runtime_error(std::string("CUDA could not ") + action + ": " +
                           cudaGetErrorString(error));
}

}  // namespace sparsedoa::kernels
