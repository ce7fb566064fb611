# Takes the library and its parts from an install of the same source, so that several wheels share one build.

add_library(cuspid SHARED IMPORTED)
set_target_properties(cuspid PROPERTIES
  IMPORTED_LOCATION ${CUSPID_INSTALLED_LIBRARY}/lib/libcuspid.so
  INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
install(DIRECTORY ${CUSPID_INSTALLED_LIBRARY}/ DESTINATION . USE_SOURCE_PERMISSIONS)
