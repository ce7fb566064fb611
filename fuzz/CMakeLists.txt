# The library hides its parsers, so they are compiled again here. With CUSPID_FUZZ and clang, each property
# of properties.hpp becomes a libFuzzer program.

set(parsers cache/entry_format cache/include_scan cache/sha256 image/declarations image/image
  base/data_type os/demangle os/memory signature/debug_types signature/dwarf signature/kernel_scan signature/library_types
  signature/signature_text signature/spelling signature/type signature/type_table)
list(TRANSFORM parsers REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1.cpp")
add_library(cuspid_parsers OBJECT EXCLUDE_FROM_ALL ${parsers})
target_include_directories(cuspid_parsers PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)

if(CUSPID_TESTS)
  target_sources(cuspid_tests PRIVATE seeded_test.cpp)
  target_link_libraries(cuspid_tests PRIVATE cuspid_parsers)
endif()

if(CUSPID_FUZZ)
  target_compile_options(cuspid_parsers PUBLIC -fsanitize=fuzzer-no-link)
  foreach(property image cache_entry include_scan declarations kernel_scan signatures debug_information)
    add_executable(fuzz_${property} target.cpp)
    target_compile_definitions(fuzz_${property} PRIVATE CUSPID_FUZZ_PROPERTY=${property})
    target_link_libraries(fuzz_${property} PRIVATE cuspid_parsers -fsanitize=fuzzer)
  endforeach()
endif()
