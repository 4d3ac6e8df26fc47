// Work on image stacks in the frequency domain. Spectra lie on NumPy's rfft2 grid.
#pragma once

#include "dprime/stack.hpp"

namespace dprime {

// (rows, columns / 2 + 1) gains, real or interleaved complex.
template <class Real>
struct Transfer {
  const Real* gains = nullptr;
  bool is_complex = false;
};

// The smallest of 2^n, 3 x 2^n and 5 x 2^n from `least` up, which FFTW transforms quickly.
size_t fast_length(size_t least);

// out = irfft2(rfft2(image) * transfer) for each image, computed in Real.
template <class Real>
void filter_images(Stack images, Transfer<Real> transfer, std::span<Real> out, unsigned threads);

// The first `crop` rows and columns of irfft2(power): a spectrum's autocovariance at those lags.
void autocovariance(const double* power, Shape grid, Shape crop, std::span<double> out);

}  // namespace dprime
