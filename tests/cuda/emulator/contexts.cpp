// Contexts and memory pools: one of each per device.
#include <cuda.h>

#include <array>

#include "tests/cuda/emulator/machine.hpp"

struct CUctx_st {};
struct CUmemPoolHandle_st {};

namespace {

std::array<CUctx_st, emulator::kDeviceCount> contexts;
std::array<CUmemPoolHandle_st, emulator::kDeviceCount> pools;

}  // namespace

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = &contexts.at(emulator::get_current_device());
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  cudaSetDevice(static_cast<int>(context - contexts.data()));
  return CUDA_SUCCESS;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  *pool = &pools.at(properties->location.id);
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr attribute,
                                    void* /*value*/) {
  return attribute == cudaMemPoolAttrReleaseThreshold ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMallocFromPoolAsync(void** address, std::size_t byte_count, cudaMemPool_t pool,
                                    cudaStream_t /*stream*/) {
  emulator::expect(pool == &pools.at(emulator::get_current_device()), "another device's pool");
  return cudaMalloc(address, byte_count);
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  emulator::enqueue(stream, [address] { cudaFree(address); });
  return cudaSuccess;
}
