// What the normals of a half spectrum are scaled by.
#pragma once

#include <cmath>

#include "dprime/stack.hpp"

namespace dprime {

// A complex coefficient shares its power between two normals. The self-conjugate columns keep only
// their real part, so there each normal carries all of it.
inline double share_of_power(size_t column, Shape grid) {
  return column == 0 || 2 * column == grid.columns ? 1.0 : 0.5;
}

inline float amplitude_of(double variance) {
  require(variance >= 0, "a power spectrum must not be negative or NaN");
  const double amplitude = std::sqrt(variance);
  require(amplitude < 1e30, "the power spectrum is too large for float32 fields");
  return static_cast<float>(amplitude);
}

}  // namespace dprime
