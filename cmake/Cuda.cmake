# The CUDA back end is built wherever nvcc is found. It is a module, which the library loads only on
# a machine that has a driver.

if(CMAKE_CUDA_COMPILER)
  set(nvcc ${CMAKE_CUDA_COMPILER})
elseif(DEFINED ENV{CUDACXX})
  cmake_path(SET nvcc $ENV{CUDACXX})
else()
  find_program(nvcc nvcc PATHS ${CUDAToolkit_ROOT} ENV CUDA_PATH PATH_SUFFIXES bin NO_CACHE)
endif()
set(has_nvcc OFF)
if(nvcc)
  set(has_nvcc ON)
endif()
option(SPARSEDOA_CUDA "Build the CUDA back end, which needs the CUDA Toolkit 13" ${has_nvcc})
option(SPARSEDOA_CUDA_RELEASE "Build machine code for every GPU from Turing to Blackwell" OFF)

execute_process(COMMAND nvidia-smi --list-gpus OUTPUT_VARIABLE gpu_list ERROR_QUIET)
string(REGEX MATCH "^GPU " has_gpu "${gpu_list}")

if(SPARSEDOA_CUDA AND SPARSEDOA_DEMO_ONLY AND NOT has_gpu)
  message(NOTICE "The demo is built without CUDA, because nvidia-smi lists no GPU")
  set(SPARSEDOA_CUDA OFF)
endif()
if(SPARSEDOA_CUDA AND SPARSEDOA_SANITIZE MATCHES thread)
  message(NOTICE "CUDA is off: ThreadSanitizer supports neither the driver nor the emulator's fibers")
  set(SPARSEDOA_CUDA OFF)
endif()
message(STATUS "CUDA back end (-DSPARSEDOA_CUDA): ${SPARSEDOA_CUDA}")
if(NOT SPARSEDOA_CUDA)
  return()
endif()

set(opt_out_hint "Pass -DSPARSEDOA_CUDA=OFF to build without the CUDA back end.")
if(NOT nvcc)
  message(FATAL_ERROR "SPARSEDOA_CUDA is ON, but nvcc is not on PATH. ${opt_out_hint}")
endif()
execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE nvcc_banner COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release ([0-9.]+)" nvcc_release "${nvcc_banner}")
if(NOT CMAKE_MATCH_1 VERSION_GREATER_EQUAL 13)
  message(FATAL_ERROR "CUDA 13 or later is required, but ${nvcc} is ${nvcc_release}. ${opt_out_hint}")
endif()

# nvcc rejects a host compiler that is newer than itself: 13.0 accepts GCC up to 15.
function(sparsedoa_validate_host_compiler result_variable compiler)
  execute_process(COMMAND ${nvcc} -ccbin ${compiler} -std=c++20 -E -x cu /dev/null
    RESULT_VARIABLE exit_code OUTPUT_QUIET ERROR_VARIABLE error)
  if(NOT exit_code EQUAL 0)
    string(REGEX MATCH "[^\n]*(error|fatal)[^\n]*" reason "${error}")
    set_property(GLOBAL APPEND_STRING PROPERTY SPARSEDOA_NVCC_ERRORS "  ${compiler}: ${reason}\n")
    set(${result_variable} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(NOT CMAKE_CUDA_COMPILER_LOADED AND NOT DEFINED ENV{CUDAHOSTCXX})
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES ${CMAKE_CXX_COMPILER} g++-15 g++-14 g++-13 g++-12 g++
    VALIDATOR sparsedoa_validate_host_compiler)
  if(NOT CMAKE_CUDA_HOST_COMPILER)
    get_property(errors GLOBAL PROPERTY SPARSEDOA_NVCC_ERRORS)
    message(FATAL_ERROR "${nvcc} accepts none of the host compilers found:\n${errors}"
      "Install a GCC that it supports, or set CMAKE_CUDA_HOST_COMPILER. ${opt_out_hint}")
  endif()
endif()

if(SPARSEDOA_CUDA_RELEASE)
  # 87 is Jetson Orin and 110 is Jetson Thor. 120 includes PTX for later GPUs.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 87-real 89-real 90-real 100-real 110-real 120)
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  if(has_gpu)
    set(CMAKE_CUDA_ARCHITECTURES native)
  else()
    set(CMAKE_CUDA_ARCHITECTURES 90-real 75-virtual)
  endif()
endif()

set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)
if(CMAKE_CXX_COMPILER_LAUNCHER AND NOT CMAKE_CUDA_COMPILER_LAUNCHER)
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${nvcc})
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
message(STATUS "CUDA architectures: ${CMAKE_CUDA_ARCHITECTURES}")

# CMake would link the host compiler's library directory, and with it an older libstdc++.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")

# The Toolkit's headers, for code that only calls it.
add_library(sparsedoa_cuda_headers INTERFACE)
target_include_directories(sparsedoa_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(sparsedoa_cuda_headers INTERFACE sparsedoa_internal)

# A warning here can mean an empty kernel, so all are errors. Denormals are zero, as on the CPU.
set(SPARSEDOA_CUDA_FLAGS --Werror=all-warnings --ftz=true)
