// Backgrounds that are not Gaussian. An image depends on its place in the sequence alone.
#pragma once

#include "dprime/random.hpp"

namespace dprime {

// Lumps of amplitude * exp(-r^2 / (2 sigma^2)), `density` to a pixel on average, on a `level`.
struct Lumps {
  double density, amplitude, sigma, level;
};

// Lumps fall in a margin around the image too, so that its edges are like its middle.
void lumpy_fields(Sequence first, size_t count, Shape shape, Lumps lumps, std::span<float> out,
                  unsigned threads);

// A Poisson count for each of the `means`, which are `count` runs of `pixels`.
void poisson_counts(Sequence first, const float* means, size_t count, size_t pixels,
                    std::span<float> out, unsigned threads);

}  // namespace dprime
