target_sources(sparsedoa PRIVATE
  format.cpp isa.cpp json.cpp numbers.cpp parallel.cpp require.cpp text_file.cpp)
