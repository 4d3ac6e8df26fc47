// What the checks of a study's premises need to know of its images.
#pragma once

#include <span>

#include "dprime/stack.hpp"

namespace dprime {

// Larger images are binned to at most this many rows and columns.
inline constexpr size_t kThumbnailSide = 32;

Shape thumbnail_shape(Shape image);

// Small extracts of each image, which show its noise. Each is `scale` times that of the image less
// the first image, so that single precision holds it.
struct Traces {
  double scale = 1;
  std::span<float> thumbnails{};  // the sums of bins of pixels

  // Every so many pixels of each of these rows.
  std::span<const size_t> sampled_rows{};
  size_t every = 1;
  std::span<float> samples{};

  // The differences down and then across, in the box of `box` pixels from the place `corner`.
  size_t corner = 0;
  Shape box{1, 1};
  std::span<float> steps{};
};

// All that one reading of the images gives. The moments of an image that is not finite are not
// finite; with templates, it throws NonFinite.
struct Survey {
  std::span<double> moments;  // each image's mean and SD
  std::span<double> mean;     // the mean image
  Stack templates{};          // may be none
  std::span<double> responses{};
  const Traces* traces = nullptr;
};

void survey(View images, const Survey& out, unsigned threads);

// Each pixel's mean, and its variance between the images.
void pixel_moments(View images, std::span<double> mean, std::span<double> variance,
                   unsigned threads);

// Over all the float32 or float64 rows of a table, for each lag from 0: the sum of a row's dot
// product with the row so much later, and the sum of the squares of those products.
void lagged_products(Stack table, std::span<double> sums, std::span<double> squares);

}  // namespace dprime
