# The installation and its packages. The command finds the rest from its own place, so the folders below the prefix
# are fixed, and the whole may be moved.
include(CMakePackageConfigHelpers)

set(preloaded warpsan_core warpsan_runtime_12 warpsan_runtime_13 warpsan_driver_1 warpsan_gpu_front warpsan_launcher)
# The tarball has libraries in bundled/. Unlike a RUNPATH, an RPATH also serves what those need in their turn.
set_target_properties(warpsan PROPERTIES INSTALL_RPATH $ORIGIN/../lib/warpsan/bundled)
set_target_properties(${preloaded} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/bundled")
foreach(target warpsan ${preloaded})
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  # Otherwise CMake leaves room for it with empty entries, which make the loader search the working folder.
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endforeach()

install(TARGETS warpsan warpsan_sync EXPORT warpsanTargets RUNTIME DESTINATION bin INCLUDES DESTINATION include)
install(TARGETS ${preloaded} DESTINATION lib/warpsan)
install(FILES ${PROJECT_BINARY_DIR}/lib/warpsan/libcuda.so DESTINATION lib/warpsan)
install(DIRECTORY include/warpsan DESTINATION include)
install(DIRECTORY share/warpsan DESTINATION share)
foreach(folder man bash-completion zsh)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder} DESTINATION share)
endforeach()
install(FILES README.md LICENSE DESTINATION share/doc/warpsan)
install(DIRECTORY docs examples DESTINATION share/doc/warpsan)

write_basic_package_version_file(warpsanConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT warpsanTargets NAMESPACE warpsan:: DESTINATION lib/cmake/warpsan)
install(FILES cmake/warpsanConfig.cmake cmake/AddTest.cmake ${PROJECT_BINARY_DIR}/warpsanConfigVersion.cmake
  DESTINATION lib/cmake/warpsan)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME warpsan-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The warpsan maintainers" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "finds races and hangs in CUDA programs, without a GPU")
set(CPACK_PACKAGE_DESCRIPTION "warpsan runs an unmodified CUDA program with its kernels on a simulated
device, and says why accesses race and why threads wait for ever.
Run `warpsan setup` once to fetch nvcc, unless you have a CUDA toolkit.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/FinishPackage.cmake)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# nvcc needs g++, and `warpsan setup` pip. dpkg-shlibdeps adds the libraries.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, python3, python3-pip")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, graphviz")
include(CPack)
