find_package(GTest REQUIRED)

add_executable(cuspid_tests)
cuspid_source_folders(folders)
cuspid_sources(cuspid_tests ${folders})
target_link_libraries(cuspid_tests PRIVATE cuspid cuspid_cuda_headers GTest::gmock GTest::gtest_main ${CMAKE_DL_LIBS})
target_include_directories(cuspid_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpu/src)
# The tests do little work themselves, and optimising them would double the build.
target_compile_options(cuspid_tests PRIVATE -O0)

add_test(NAME cpu_device COMMAND cuspid_tests --gtest_brief=1)
set_tests_properties(cpu_device PROPERTIES ENVIRONMENT CUSPID_DEVICE=cpu)
add_test(NAME nvidia COMMAND cuspid_tests --gtest_brief=1)
set_tests_properties(nvidia PROPERTIES ENVIRONMENT CUSPID_DEVICE=gpu)
