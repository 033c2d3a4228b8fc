target_sources(sparsedoa PRIVATE backend_selector.cpp estimator.cpp)
