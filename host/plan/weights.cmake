# The default weights are compiled in as a string, so the library needs no file at run time.
set(default_weights ${PROJECT_SOURCE_DIR}/weights/default.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${default_weights})
file(READ ${default_weights} default_weights_text)
file(CONFIGURE OUTPUT built_in_weights.inc CONTENT "R\"json(@default_weights_text@)json\"" @ONLY)

target_sources(sparsedoa PRIVATE weights.cpp weights_json.cpp)
set_source_files_properties(weights.cpp TARGET_DIRECTORY sparsedoa
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
