find_package(nanobind CONFIG REQUIRED HINTS ${CUSPID_PYTHON_PATH} PATH_SUFFIXES nanobind/cmake)

# Declares an extension module that lives in `folder` of the package and links the library.
function(cuspid_extension target folder)
  nanobind_add_module(${target} NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS FREE_THREADED)
  if(NB_FREE_THREADED)
    # A thread that waited for another's static would hold the lock that the other needs to finish it.
    target_compile_options(${target} PRIVATE -fno-threadsafe-statics -include common/locked_calls.hpp)
  endif()
  target_link_libraries(${target} PRIVATE cuspid)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/python/src)
  file(RELATIVE_PATH to_lib ${CUSPID_PACKAGE_DIR}/${folder} ${CUSPID_PACKAGE_DIR}/lib)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CUSPID_PACKAGE_DIR}/${folder} INSTALL_RPATH $ORIGIN/${to_lib})
  install(TARGETS ${target} LIBRARY DESTINATION ${folder})
endfunction()

cuspid_source_folders(folders)
list(FILTER folders EXCLUDE REGEX "^src/bindings")  # Those are built from bindgen/.
cuspid_extension(_core .)
cuspid_sources(_core ${folders})
target_link_libraries(_core PRIVATE cuspid_dlpack)
if(NB_FREE_THREADED AND CUSPID_SANITIZE STREQUAL "thread")
  target_sources(_core PRIVATE ../tests/stand_ins/python_locks.cpp)
  foreach(name CriticalSection_Begin CriticalSection_End CriticalSection2_Begin CriticalSection2_End
      Eval_SaveThread Eval_RestoreThread GILState_Ensure GILState_Release Mutex_Lock Mutex_Unlock)
    target_link_options(_core PRIVATE LINKER:--wrap=Py${name})
  endforeach()
endif()
set(nanobind nanobind-static)
if(NB_FREE_THREADED)
  set(nanobind nanobind-static-ft)
endif()
# The hot calls are made of small functions from many folders, and of nanobind's.
set_target_properties(_core ${nanobind} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

# Links to the Python sources make the build tree importable. A wheel gets them from scikit-build-core.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cuspid
  cuspid/*.py cuspid/*.pyi cuspid/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CUSPID_PACKAGE_DIR}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/cuspid/${module} ${CUSPID_PACKAGE_DIR}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/pytest_cuspid ${CUSPID_PACKAGE_DIR}/../pytest_cuspid SYMBOLIC)
