find_package(Threads REQUIRED)

add_library(cuspid SHARED)
add_library(cuspid::cuspid ALIAS cuspid)
cuspid_source_folders(folders)
cuspid_sources(cuspid ${folders})
target_compile_features(cuspid PUBLIC cxx_std_20)
target_include_directories(cuspid PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)
target_link_libraries(cuspid PRIVATE $<BUILD_INTERFACE:cuspid_cuda_headers> Threads::Threads ${CMAKE_DL_LIBS})
# Calls inside the library skip the symbol table. It registers fork and exit handlers, so it stays loaded.
target_compile_options(cuspid PRIVATE -fno-semantic-interposition)
target_link_options(cuspid PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
# The hot calls are made of small functions from many folders. Clang would need another linker for this.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_target_properties(cuspid PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()

install(TARGETS cuspid EXPORT cuspid LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/cuspid DESTINATION include)
