find_package(Threads REQUIRED)

# The loader opens it at run time; nothing links it.
add_library(cuspid_cpu MODULE)
add_dependencies(cuspid cuspid_cpu)
cuspid_source_folders(folders)
list(FILTER folders INCLUDE REGEX "^src/")
cuspid_sources(cuspid_cpu ${folders})
target_include_directories(cuspid_cpu PRIVATE src)
include(EmbedHeaders.cmake)
cuspid_embed_kernel_headers(cuspid_cpu)
target_link_libraries(cuspid_cpu PRIVATE cuspid_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
# It has threads and signal handlers, so it stays loaded.
target_link_options(cuspid_cpu PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete LINKER:-z,defs)

install(TARGETS cuspid_cpu LIBRARY DESTINATION lib)
