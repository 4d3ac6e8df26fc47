// What is done to images before an observer sees them.
#pragma once

#include <span>

#include "dprime/stack.hpp"

namespace dprime {

// The first pixel of a region, in one of the images.
struct Corner {
  size_t image, row, column;
};

// `out` has the bytes of one region of `size` for each corner, in the images' own type.
void cut_regions(View images, std::span<const Corner> corners, Shape size,
                 std::span<std::byte> out);

// Each image plus `signal`. The sum is taken in double precision.
void insert_signal(View images, std::span<const double> signal, std::span<double> out,
                   unsigned threads);
void insert_signal(View images, std::span<const double> signal, std::span<float> out,
                   unsigned threads);

// Each image less its mean. If there is a mask, that is the mean `inside` it, and the rest is zero.
void remove_level(View images, std::span<const std::uint8_t> inside, std::span<double> out,
                  unsigned threads);

}  // namespace dprime
