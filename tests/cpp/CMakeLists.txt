find_package(GTest REQUIRED)

add_executable(cuspid_tests)
cuspid_source_folders(folders)
cuspid_sources(cuspid_tests ${folders})
target_link_libraries(cuspid_tests PRIVATE cuspid cuspid_cuda_headers cuspid_dlpack GTest::gmock GTest::gtest_main ${CMAKE_DL_LIBS})
target_include_directories(cuspid_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpu/src ${PROJECT_SOURCE_DIR}/cpu/include/abi)
# The tests do little work themselves, and optimising them would double the build.
target_compile_options(cuspid_tests PRIVATE -O0)

add_library(nvml_stand_in SHARED ../stand_ins/nvml.cpp)
target_link_libraries(nvml_stand_in PRIVATE cuspid_cuda_headers)
set_target_properties(nvml_stand_in PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stand_ins)
add_dependencies(cuspid_tests nvml_stand_in)

add_test(NAME cpu_device COMMAND cuspid_tests --gtest_brief=1)
set_tests_properties(cpu_device PROPERTIES ENVIRONMENT CUSPID_DEVICE=cpu)
add_test(NAME nvidia COMMAND cuspid_tests --gtest_brief=1)
set_tests_properties(nvidia PROPERTIES ENVIRONMENT CUSPID_DEVICE=gpu)
