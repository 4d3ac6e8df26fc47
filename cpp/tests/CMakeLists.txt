find_package(doctest REQUIRED)
add_executable(dprime_tests main.cpp fields.cpp kernels.cpp observer.cpp search.cpp summaries.cpp
  threads.cpp)
target_link_libraries(dprime_tests PRIVATE dprime::core doctest::doctest)

foreach(level baseline avx2 avx512)
  add_test(NAME core-${level} COMMAND dprime_tests)
  set_tests_properties(core-${level} PROPERTIES ENVIRONMENT DPRIME_ISA=${level} SKIP_RETURN_CODE 77)
endforeach()
