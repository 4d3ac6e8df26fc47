// Parallel-beam filtered back-projection.
#pragma once

#include <span>

#include "dprime/stack.hpp"

namespace dprime {

// View v lies at the angle pi * v / views. The centres of image and detector are on the axis.
struct Reconstruction {
  size_t size = 0;
  double ray_spacing = 1;
  std::span<const double> kernel;  // at the lags -(rays - 1) .. rays - 1, for a linear convolution
};

// Sinograms are (views, rays); `out` takes (size, size) for each.
template <class Real>
void reconstruct(Stack sinograms, const Reconstruction& settings, std::span<Real> out,
                 unsigned threads);

}  // namespace dprime
