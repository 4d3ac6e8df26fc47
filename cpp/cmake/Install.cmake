# The headers, the static library, and a package for find_package(dprime).
if(NOT DPRIME_FFTW_ORIGIN STREQUAL "system")
  install(CODE "message(FATAL_ERROR \"The C++ package needs FFTW (Debian: libfftw3-dev).\")")
  return()
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/dprime)

target_link_libraries(dprime_core INTERFACE
  $<INSTALL_INTERFACE:${DPRIME_FFTW_DOUBLE}> $<INSTALL_INTERFACE:${DPRIME_FFTW_SINGLE}>)
set_target_properties(dprime_core PROPERTIES EXPORT_NAME core)
install(TARGETS dprime_core EXPORT dprime INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/dprime TYPE INCLUDE)
install(EXPORT dprime NAMESPACE dprime:: FILE dprimeTargets.cmake DESTINATION ${package})
write_basic_package_version_file(dprimeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cpp/cmake/dprimeConfig.cmake ${PROJECT_BINARY_DIR}/dprimeConfigVersion.cmake
        DESTINATION ${package})
