# Compilation of a source file for each instruction set; see kernels/cpu/isa.hpp.

# Indexed by the value of kernels::Isa.
set(SPARSEDOA_ALL_ISAS portable avx2 avx512)
set(SPARSEDOA_FLAGS_avx2 -mavx2 -mfma)
set(SPARSEDOA_FLAGS_avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma)

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(SPARSEDOA_ISAS portable)
elseif(SPARSEDOA_DEMO_ONLY)
  try_run(isa_index is_detector_compiled
    SOURCE_FROM_CONTENT detect.cpp [[
      #include "host/support/isa.cpp"
      int main() { return static_cast<int>(sparsedoa::detect_widest_isa()); }]]
    CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR} NO_CACHE)
  list(GET SPARSEDOA_ALL_ISAS ${isa_index} SPARSEDOA_ISAS)
  add_compile_definitions(SPARSEDOA_ONLY_ISA=${SPARSEDOA_ISAS})
else()
  set(SPARSEDOA_ISAS ${SPARSEDOA_ALL_ISAS})
endif()

# Replaces the members of the static library `library` by one object whose only global symbols are
# the instantiations for `isa`. Every other inline function in it, such as a member of std::vector,
# is local, so the linker cannot select that copy for a caller on a narrower instruction set.
function(sparsedoa_isolate_library library isa)
  list(FIND SPARSEDOA_ALL_ISAS ${isa} isa_index)
  set(archive $<TARGET_FILE:${library}>)
  target_compile_options(${library} PRIVATE -fno-gnu-unique)  # objcopy cannot localise these
  add_custom_command(TARGET ${library} POST_BUILD
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -Wl,--force-group-allocation,--whole-archive
      ${archive} -o ${library}.o
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=*3IsaE${isa_index}E* ${library}.o
    COMMAND ${CMAKE_COMMAND} -E rm ${archive}
    COMMAND ${CMAKE_AR} rcs ${archive} ${library}.o
    VERBATIM)
endfunction()

# Adds sources to `target`, compiled once for each instruction set.
function(sparsedoa_simd_sources target)
  foreach(isa IN LISTS SPARSEDOA_ISAS)
    set(library ${target}_${isa})
    if(NOT TARGET ${library})
      add_library(${library} STATIC)
      set_target_properties(${library} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
      target_compile_definitions(${library} PRIVATE SPARSEDOA_ISA=${isa})
      target_compile_options(${library} PRIVATE ${SPARSEDOA_FLAGS_${isa}} -ffp-contract=fast)
      target_link_libraries(${library} PRIVATE sparsedoa_internal INTERFACE sparsedoa)
      target_link_libraries(${target} PRIVATE ${library})
      sparsedoa_isolate_library(${library} ${isa})
    endif()
    target_sources(${library} PRIVATE ${ARGN})
  endforeach()
endfunction()
