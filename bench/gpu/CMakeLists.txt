# The tests link the same code to the emulator.
add_library(bench_gpu_code OBJECT gpu.cpp)
target_link_libraries(bench_gpu_code PUBLIC sparsedoa sparsedoa_cuda_headers)

if(TARGET sparsedoa_cuda)
  add_executable(bench_gpu)
  target_link_libraries(bench_gpu PRIVATE bench_gpu_code CUDA::cudart_static)
  add_dependencies(bench_gpu sparsedoa_cuda)
endif()
