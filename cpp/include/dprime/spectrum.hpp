// The power spectrum of noise in regions that also hold a trend.
#pragma once

#include "dprime/stack.hpp"

namespace dprime {

// `down` and `across` each have four lines: orthonormal polynomials of degree 0, 1 and 2, and a
// taper. The terms up to `degree` are taken off each image, or else `mean` is, if it is given.
struct Detrending {
  const double *down, *across;
  size_t degree;
  const double* mean = nullptr;
};

void detrend(View images, Detrending method, std::span<double> out, unsigned threads);

// The mean of |rfft2(detrended image)|^2. Float32 images are transformed in single precision.
void mean_power(View images, Detrending method, std::span<double> out, unsigned threads);

}  // namespace dprime
