find_package(Threads REQUIRED)

# The loader opens it at run time; nothing links it.
add_library(cuspid_cpu MODULE)
add_dependencies(cuspid cuspid_cpu)
cuspid_source_folders(folders)
list(FILTER folders INCLUDE REGEX "^src/")
cuspid_sources(cuspid_cpu ${folders})
# Of the library it shares only the way to run a compiler.
target_sources(cuspid_cpu PRIVATE ../src/os/descriptor.cpp ../src/os/scratch_folder.cpp ../src/os/subprocess.cpp)
target_include_directories(cuspid_cpu PRIVATE src ../src ../include)
# The checks run at every access of every kernel, so they are optimised in any build.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/cuspid_cpu_src_checks.cpp PROPERTIES COMPILE_OPTIONS -O2)
include(EmbedHeaders.cmake)
cuspid_embed_kernel_headers(cuspid_cpu)
target_link_libraries(cuspid_cpu PRIVATE cuspid_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
# It has threads and signal handlers, so it stays loaded.
target_link_options(cuspid_cpu PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete LINKER:-z,defs)

# The names of the status codes come from the header.
file(STRINGS ${CUSPID_CUDA_INCLUDE_DIR}/cuda.h statuses REGEX "^ +CUDA_(SUCCESS|ERROR_[A-Z0-9_]+) += ")
string(REGEX MATCHALL "CUDA_[A-Z0-9_]+" statuses "${statuses}")
list(TRANSFORM statuses REPLACE ".+" "CPU_STATUS(\\0)")
list(JOIN statuses "\n" statuses)
file(CONFIGURE OUTPUT statuses.inc CONTENT "${statuses}\n")
target_include_directories(cuspid_cpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

install(TARGETS cuspid_cpu LIBRARY DESTINATION lib)
