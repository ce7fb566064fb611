set(sources ../python/src/bindings)

# The handle classes need neither nanobind nor the library, so importing them costs next to nothing.
Python_add_library(_types MODULE WITH_SOABI)
cuspid_sources(_types ${sources}/types)
target_include_directories(_types PRIVATE ${PROJECT_SOURCE_DIR}/python/src)
target_link_options(_types PRIVATE $<$<CONFIG:Release>:-s>)
set_target_properties(_types PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CUSPID_PACKAGE_DIR}/bindings)
install(TARGETS _types LIBRARY DESTINATION bindings)
