# These cases run on every usable device: each instruction set, a GPU, and the CUDA emulator.
add_library(engine_cases OBJECT devices_test.cpp)
target_link_libraries(engine_cases PRIVATE sparsedoa_internal GTest::gtest)

sparsedoa_test(interface SOURCES interface_test.cpp)
sparsedoa_test(cpu_kernels SOURCES covariance_test.cpp layer_test.cpp)
target_compile_definitions(test_cpu_kernels
  PRIVATE SPARSEDOA_PAPER_WEIGHTS="${PROJECT_SOURCE_DIR}/weights/paper.json")
sparsedoa_test(stream SOURCES stream_test.cpp)
sparsedoa_test(engine SOURCES accuracy_test.cpp input_test.cpp LIBRARIES engine_cases)
if(SPARSEDOA_CUDA)
  sparsedoa_test(engine_cuda_emulator LIBRARIES engine_cases cuda_emulator)
  set_tests_properties(engine_cuda_emulator PROPERTIES ENVIRONMENT GTEST_FILTER=*cuda*)
endif()
