cmake_minimum_required(VERSION 3.21)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9]+(\\.[0-9]+)+" version "${version}")
project(dprime VERSION ${version} LANGUAGES CXX)

option(DPRIME_PYTHON "Build the Python extension, as pip always does" OFF)
option(DPRIME_TESTS "Build the C++ tests (needs doctest)" OFF)
option(DPRIME_BENCHMARKS "Build the C++ benchmarks (needs Google Benchmark)" OFF)
option(DPRIME_WERROR "Treat warnings as errors" OFF)
set(DPRIME_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# Vectors cross no boundary between translation units, so their calling convention is moot.
add_compile_options(-Wall -Wextra -Wshadow -Wno-psabi $<$<BOOL:${DPRIME_WERROR}>:-Werror>)
if(DPRIME_SANITIZE)
  add_compile_options(-fsanitize=${DPRIME_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${DPRIME_SANITIZE})
endif()

find_package(Threads REQUIRED)
include(cpp/cmake/Fftw.cmake)

add_library(dprime_core STATIC
  cpp/src/correlate.cpp cpp/src/ct.cpp cpp/src/dispatch.cpp cpp/src/display.cpp cpp/src/fft.cpp
  cpp/src/fields.cpp cpp/src/fourier.cpp cpp/src/parallel.cpp cpp/src/random.cpp cpp/src/roc.cpp
  cpp/src/fingerprints.cpp cpp/src/scan.cpp cpp/src/summaries.cpp cpp/src/textures.cpp
  cpp/src/spectrum.cpp cpp/src/volumes.cpp cpp/src/distributions.cpp cpp/src/observer.cpp
  cpp/src/map.cpp cpp/src/pivot.cpp cpp/src/regions.cpp)
add_library(dprime::core ALIAS dprime_core)
target_include_directories(dprime_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
target_compile_features(dprime_core PUBLIC cxx_std_20)
target_compile_options(dprime_core PRIVATE -fno-math-errno)
target_compile_definitions(dprime_core PRIVATE DPRIME_FFTW_ORIGIN="${DPRIME_FFTW_ORIGIN}")
target_link_libraries(dprime_core PRIVATE $<BUILD_INTERFACE:dprime_fftw> Threads::Threads)

function(add_kernel_level level)
  add_library(dprime_${level} OBJECT cpp/src/kernels/table.cpp)
  target_include_directories(dprime_${level} PRIVATE cpp/include)
  target_compile_definitions(dprime_${level} PRIVATE DPRIME_LEVEL=${level})
  target_compile_options(dprime_${level} PRIVATE
    -fno-math-errno -fno-trapping-math -ffp-contract=fast ${ARGN})
  target_sources(dprime_core PRIVATE $<TARGET_OBJECTS:dprime_${level}>)
endfunction()

add_kernel_level(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Generic tuning would split unaligned 256-bit loads and avoid chains of fused multiply-adds.
  add_kernel_level(avx2 -mavx2 -mfma -mtune=haswell)
  add_kernel_level(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mtune=skylake-avx512
                   -mprefer-vector-width=512)
endif()

if(SKBUILD OR DPRIME_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  # Link-time optimisation could move code from one instruction set's kernels into another's.
  pybind11_add_module(_core NO_EXTRAS
    cpp/bindings/correlate.cpp cpp/bindings/ct.cpp cpp/bindings/display.cpp cpp/bindings/fourier.cpp
    cpp/bindings/module.cpp cpp/bindings/noise.cpp cpp/bindings/roc.cpp cpp/bindings/runtime.cpp
    cpp/bindings/scan.cpp cpp/bindings/spectrum.cpp cpp/bindings/summaries.cpp
    cpp/bindings/observer.cpp cpp/bindings/regions.cpp)
  # pybind11's headers take most of the build, so they are compiled once.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
  target_compile_definitions(_core PRIVATE DPRIME_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
  target_link_libraries(_core PRIVATE dprime::core)
  if(NOT APPLE)
    target_link_options(_core PRIVATE -Wl,--exclude-libs,ALL)
    set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN")
  endif()
  install(TARGETS _core DESTINATION dprime)
else()
  include(cpp/cmake/Install.cmake)
endif()

if(DPRIME_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
if(DPRIME_BENCHMARKS)
  add_subdirectory(bench/cpp)
endif()
