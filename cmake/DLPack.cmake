# Defines the target cuspid_dlpack. The library needs no DLPack header; the Python package and programs that
# include cuspid/dlpack.hpp do.

list(TRANSFORM CUSPID_PYTHON_PATH APPEND /tvm_ffi/3rdparty/dlpack/include OUTPUT_VARIABLE cuspid_dlpack_hints)
find_path(CUSPID_DLPACK_INCLUDE_DIR dlpack/dlpack.h HINTS ${cuspid_dlpack_hints} NO_CMAKE_SYSTEM_PATH
  DOC "Folder with dlpack/dlpack.h of DLPack 1.3 or later")

add_library(cuspid_dlpack INTERFACE)
if(CUSPID_DLPACK_INCLUDE_DIR)
  target_include_directories(cuspid_dlpack SYSTEM INTERFACE ${CUSPID_DLPACK_INCLUDE_DIR})
elseif(CUSPID_PYTHON)
  message(FATAL_ERROR
    "The Python package needs dlpack.h 1.3 or later. Run `pip install -r requirements-dev.txt`, or set "
    "CUSPID_DLPACK_INCLUDE_DIR.")
endif()
