# The target `bindings` builds all of cuspid.bindings.

set(sources ../python/src/bindings)
set(package ${CUSPID_PACKAGE_DIR}/bindings)
set(included ${CMAKE_CURRENT_BINARY_DIR}/generated)

set(tables "")
set(declarations "")
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS *.py *.h)
foreach(module driver runtime nvrtc nvvm nvjitlink nvfatbin nvml cufile)
  list(APPEND tables ${package}/_internal/_${module}_table.py)
  list(APPEND declarations ${package}/${module}.pyi ${package}/cy${module}.pxd ${package}/cy${module}.py)
  list(APPEND inputs ${PROJECT_SOURCE_DIR}/python/cuspid/bindings/${module}.py)
endforeach()
if(EXISTS ${CUSPID_CUDA_INCLUDE_DIR}/cudla.h)
  configure_file(optional/cudla.py ${package}/cudla.py COPYONLY)
  install(FILES optional/cudla.py DESTINATION bindings)
  list(APPEND tables ${package}/_internal/_cudla_table.py)
  list(APPEND declarations ${package}/cudla.pyi ${package}/cycudla.pxd ${package}/cycudla.py)
endif()
set(declarations_v2 "")
foreach(module driver nvrtc)
  list(APPEND tables ${package}/_internal/_v2_${module}_table.py)
  list(APPEND declarations_v2 ${package}/_v2/${module}.pyi)
  list(APPEND inputs ${PROJECT_SOURCE_DIR}/python/cuspid/bindings/_v2/${module}.py)
endforeach()
file(GLOB headers ${CUSPID_CUDA_INCLUDE_DIR}/*.h)

add_custom_command(
  OUTPUT generated.stamp
  BYPRODUCTS ${tables} ${declarations} ${declarations_v2} ${included}/handle_rows.inc ${included}/shapes.inc
             ${included}/capsules.inc
  COMMAND ${Python_EXECUTABLE} -B -m bindgen --cuda ${CUSPID_CUDA_INCLUDE_DIR} --package ${package}
          --include ${included} --system ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}
  COMMAND ${CMAKE_COMMAND} -E touch ${CMAKE_CURRENT_BINARY_DIR}/generated.stamp
  DEPENDS ${inputs} ${headers}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating cuspid.bindings"
  VERBATIM)
add_custom_target(bindgen DEPENDS generated.stamp)
install(FILES ${declarations} DESTINATION bindings)
install(FILES ${declarations_v2} DESTINATION bindings/_v2)
install(FILES ${tables} DESTINATION bindings/_internal)

# These two need neither nanobind nor the library, so importing them costs next to nothing.
foreach(name types capsules)
  Python_add_library(_${name} MODULE WITH_SOABI)
  cuspid_sources(_${name} ${sources}/${name})
  target_include_directories(_${name} PRIVATE ${PROJECT_SOURCE_DIR}/python/src ${included})
  target_link_options(_${name} PRIVATE $<$<CONFIG:Release>:-s>)
  set_target_properties(_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  install(TARGETS _${name} LIBRARY DESTINATION bindings)
  add_dependencies(_${name} bindgen)
endforeach()
target_link_libraries(_capsules PRIVATE cuspid_cuda_headers)

cuspid_extension(_engine bindings)
cuspid_sources(_engine ${sources}/engine)
target_sources(_engine PRIVATE ${PROJECT_SOURCE_DIR}/python/src/common/gil.cpp)
target_include_directories(_engine PRIVATE ${included})
target_link_libraries(_engine PRIVATE cuspid_cuda_headers ${CMAKE_DL_LIBS})
add_dependencies(_engine bindgen)

add_custom_target(bindings)
add_dependencies(bindings _types _capsules _engine _core)
