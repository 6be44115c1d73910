# What `cmake --install` and `cpack` deliver: the programs, the C++ client, and the examples.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set_target_properties(gradport PROPERTIES INSTALL_RPATH "${GRADPORT_PYARROW}")
install(TARGETS gradport gradport-server)
if(TARGET gradport-server-mpi)
  install(TARGETS gradport-server-mpi COMPONENT mpi EXCLUDE_FROM_ALL)
endif()

set_target_properties(gradport_client PROPERTIES EXPORT_NAME client)
install(TARGETS gradport_client gradport_grpc gradport_proto EXPORT gradport-targets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY client/cpp/include/ TYPE INCLUDE)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gradport)
install(EXPORT gradport-targets NAMESPACE gradport:: DESTINATION ${package_folder})
write_basic_package_version_file(gradport-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/find_protobuf.cmake cmake/gradport-config.cmake
  ${PROJECT_BINARY_DIR}/gradport-config-version.cmake DESTINATION ${package_folder})

install(DIRECTORY deploy docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/gradport
  USE_SOURCE_PERMISSIONS)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/gradport)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY proto/gradport DESTINATION ${CMAKE_INSTALL_DATADIR}/gradport/proto)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The gradport maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Exact gradients of statistical models on a GPU, over gRPC")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libeigen3-dev, libgrpc++-dev, protobuf-compiler-grpc")
include(CPack)
