# Defines the target dprime_fftw, and DPRIME_FFTW_ORIGIN.
#
# The system's FFTW is linked statically, so that a wheel carries it. Without one, the libraries in
# the pyFFTW wheel (a build requirement) are copied under private names: FFTW's planner has global
# state, which must not be shared with a pyFFTW in the same process. Their symbols are renamed too,
# or a library that is loaded globally with FFTW's names, as MKL is, would take the calls.
set(DPRIME_FFTW "auto" CACHE STRING "Where FFTW comes from: auto, system or pyfftw")
if(NOT DPRIME_FFTW MATCHES "^(auto|system|pyfftw)$")
  message(FATAL_ERROR "DPRIME_FFTW is '${DPRIME_FFTW}'; use auto, system or pyfftw")
endif()
add_library(dprime_fftw INTERFACE)

if(NOT DPRIME_FFTW STREQUAL "pyfftw")
  find_library(DPRIME_FFTW_DOUBLE libfftw3.a)
  find_library(DPRIME_FFTW_SINGLE libfftw3f.a)
  if(DPRIME_FFTW_DOUBLE AND DPRIME_FFTW_SINGLE)
    # A static library built without -fPIC cannot go into an extension module.
    include(CheckCXXSourceCompiles)
    include(CMakePushCheckState)
    cmake_push_check_state(RESET)
    set(CMAKE_REQUIRED_FLAGS -fPIC)
    set(CMAKE_REQUIRED_LIBRARIES ${DPRIME_FFTW_DOUBLE} ${DPRIME_FFTW_SINGLE})
    if(NOT APPLE)
      set(CMAKE_REQUIRED_LINK_OPTIONS -shared -Wl,--exclude-libs,ALL)
    endif()
    check_cxx_source_compiles(
      "extern \"C\" { void fftw_cleanup(); void fftwf_cleanup(); }
       int main() { fftw_cleanup(); fftwf_cleanup(); }"
      DPRIME_FFTW_LINKS)
    cmake_pop_check_state()
  endif()
  if(DPRIME_FFTW_LINKS)
    target_link_libraries(dprime_fftw INTERFACE ${DPRIME_FFTW_DOUBLE} ${DPRIME_FFTW_SINGLE})
    set(DPRIME_FFTW_ORIGIN "system")
    return()
  elseif(DPRIME_FFTW STREQUAL "system")
    message(FATAL_ERROR "No usable static FFTW was found. Install it (Debian: libfftw3-dev).")
  endif()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import importlib.util as u; print(u.find_spec('pyfftw').submodule_search_locations[0])"
  OUTPUT_VARIABLE pyfftw_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
get_filename_component(python_folder "${Python_EXECUTABLE}" DIRECTORY)
find_program(patchelf patchelf HINTS "${python_folder}" NO_CACHE)

set(symbol_prefix dprime_)
target_compile_definitions(dprime_fftw INTERFACE DPRIME_FFTW_PREFIX="${symbol_prefix}")

foreach(name fftw3 fftw3f)
  file(GLOB found "${pyfftw_folder}.libs/lib${name}-*.so*")
  if(NOT found OR NOT patchelf)
    message(FATAL_ERROR "FFTW was not found. Install it (Debian: libfftw3-dev, Homebrew: fftw) "
                        "or, on Linux, the pyFFTW wheel and patchelf.")
  endif()
  list(GET found 0 original)
  set(private "${PROJECT_BINARY_DIR}/libdprime_${name}.so")
  file(COPY_FILE "${original}" "${private}")
  execute_process(COMMAND "${patchelf}" --set-soname "libdprime_${name}.so" "${private}"
                  COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${CMAKE_NM}" --dynamic --defined-only --portability "${original}"
                  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "([^ \n]+) [^\n]*" "\\1 ${symbol_prefix}\\1" renaming "${symbols}")
  file(WRITE "${private}.names" "${renaming}")
  execute_process(COMMAND "${patchelf}" --rename-dynamic-symbols "${private}.names" "${private}"
                  RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "${patchelf} could not rename FFTW's symbols; it must be 0.18 or later.")
  endif()
  target_link_libraries(dprime_fftw INTERFACE "${private}")
  install(PROGRAMS "${private}" DESTINATION dprime)
endforeach()
set(DPRIME_FFTW_ORIGIN "pyFFTW wheel")
