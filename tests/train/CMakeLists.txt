sparsedoa_test(train SOURCES em_test.cpp gradient_test.cpp train_test.cpp
  LIBRARIES GTest::gmock)
