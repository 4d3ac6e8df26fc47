#pragma once

#include "simd.hpp"

namespace dprime::DPRIME_LEVEL {

// The first of them, if several are equal. Only the run that holds it is read a second time.
template <class Real>
size_t place_of_largest(const Real* values, size_t count) {
  constexpr size_t kRun = 32 * kLanes<Real>;
  size_t start = 0, done = 0;
  Real largest = values[0];
  for (; done + kRun <= count; done += kRun) {
    Vec<Real> tops[4];
    for (auto& top : tops) top = splat<Vec<Real>>(largest);
    DPRIME_UNROLL
    for (size_t i = 0; i < 32; ++i)
      tops[i % 4] = greater(load<Vec<Real>>(values + done + i * kLanes<Real>), tops[i % 4]);
    const Vec<Real> top = greater(greater(tops[0], tops[1]), greater(tops[2], tops[3]));
    for (size_t lane = 0; lane < kLanes<Real>; ++lane)
      if (top[lane] > largest) {
        largest = top[lane];
        start = done;
      }
  }
  for (; done < count; ++done)
    if (values[done] > largest) largest = values[start = done];
  while (values[start] < largest) ++start;
  return start;
}

}  // namespace dprime::DPRIME_LEVEL
