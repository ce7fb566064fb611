# Lets other projects call find_package(cuspid), on an installed copy or on the build tree.

include(CMakePackageConfigHelpers)
set(package_dir lib/cmake/cuspid)
set(version_file ${CUSPID_PACKAGE_DIR}/${package_dir}/cuspidConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
export(EXPORT cuspid NAMESPACE cuspid:: FILE ${CUSPID_PACKAGE_DIR}/${package_dir}/cuspidConfig.cmake)
install(EXPORT cuspid NAMESPACE cuspid:: FILE cuspidConfig.cmake DESTINATION ${package_dir})
install(FILES ${version_file} DESTINATION ${package_dir})
