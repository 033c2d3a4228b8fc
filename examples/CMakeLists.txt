# This directory is also a project of its own, which uses the installed library.
cmake_minimum_required(VERSION 4.4)
if(NOT TARGET sparsedoa::sparsedoa)
  project(sparsedoa_examples LANGUAGES CXX)
  find_package(sparsedoa REQUIRED)
endif()

add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE sparsedoa::sparsedoa)
