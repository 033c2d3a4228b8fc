# The engine needs only header-only libraries. They are found by their headers, so that copies in
# DIRECTORY/include suffice with -DCMAKE_PREFIX_PATH=DIRECTORY.

find_package(Threads REQUIRED)

# The private include directories and dependencies.
add_library(sparsedoa_internal INTERFACE)
target_include_directories(sparsedoa_internal
  INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sparsedoa_internal INTERFACE Threads::Threads)

function(sparsedoa_find_headers name header package)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES eigen3)
  if(NOT ${name}_INCLUDE_DIR)
    message(FATAL_ERROR "${header} is missing: install ${package}, or run `make`, which does")
  endif()
  target_include_directories(sparsedoa_internal SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
endfunction()

sparsedoa_find_headers(EIGEN Eigen/Core libeigen3-dev)
sparsedoa_find_headers(JSON nlohmann/json.hpp nlohmann-json3-dev)
sparsedoa_find_headers(RANDOM123 Random123/philox.h librandom123-dev)
sparsedoa_find_headers(XSIMD xsimd/xsimd.hpp libxsimd-dev)
