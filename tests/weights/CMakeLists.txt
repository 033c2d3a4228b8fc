sparsedoa_test(weights SOURCES weights_test.cpp)
target_compile_definitions(test_weights PRIVATE WEIGHTS_DIRECTORY="${PROJECT_SOURCE_DIR}/weights")
