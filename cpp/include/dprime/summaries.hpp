// What the checks of a study's premises need to know of its images.
#pragma once

#include <span>

#include "dprime/stack.hpp"

namespace dprime {

// Larger images are binned to at most this many rows and columns.
inline constexpr size_t kThumbnailSide = 32;

Shape thumbnail_shape(Shape image);

// In one pass: each image's mean and SD, `scale` x (its thumbnail - the first image's), and the
// mean image. The moments of an image that is not finite are not finite.
void summarise(View images, double scale, std::span<double> moments, std::span<float> thumbnails,
               std::span<double> mean, unsigned threads);

// How many values of `detail` each thumbnail has.
size_t detail_size(Shape thumbnail);

// Of each float32 thumbnail about its class's mean, through all classes:
// - `cosines`, the coefficients of its cosine transform that `order` lists;
// - `detail`, the fine structure of its Fourier amplitudes, which a shift of the image keeps.
void fingerprint(std::span<const Stack> classes, std::span<const std::uint16_t> order,
                 std::span<float> cosines, std::span<float> detail, unsigned threads);

// out[row][lag - 1] = the dot product of a row with a later one, or 0 past the last row.
void lagged_products(const double* rows, Shape shape, size_t lags, std::span<double> out);

}  // namespace dprime
