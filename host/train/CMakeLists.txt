target_sources(sparsedoa PRIVATE
  batch_evaluator.cpp example.cpp loss.cpp optimiser.cpp option_table.cpp provenance.cpp train.cpp)
sparsedoa_simd_sources(sparsedoa evaluator.cpp)
