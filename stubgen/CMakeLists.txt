# The target `stubs` writes the type stubs, for which it imports the package from the build tree.

set(stubs __init__.pyi _core/__init__.pyi _core/system.pyi bindings/__init__.pyi core/__init__.pyi
  core/system/__init__.pyi core/system/exceptions.pyi core/utils/__init__.pyi)
list(TRANSFORM stubs PREPEND ${CUSPID_PACKAGE_DIR}/ OUTPUT_VARIABLE outputs)
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS *.py *.pattern ${PROJECT_SOURCE_DIR}/python/cuspid/*.py)

add_custom_command(
  OUTPUT ${outputs}
  COMMAND ${Python_EXECUTABLE} -B -m stubgen ${CUSPID_PACKAGE_DIR}
  DEPENDS ${inputs} _core _engine _types
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating the type stubs"
  VERBATIM)
add_custom_target(stubs ALL DEPENDS ${outputs})

foreach(stub IN LISTS stubs)
  cmake_path(GET stub PARENT_PATH folder)
  cmake_path(SET folder NORMALIZE ./${folder})
  install(FILES ${CUSPID_PACKAGE_DIR}/${stub} DESTINATION ${folder})
endforeach()
