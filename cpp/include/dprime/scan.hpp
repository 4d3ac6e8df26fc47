// Looks for a template at every place where it lies wholly inside an image.
#pragma once

#include <span>

#include "dprime/stack.hpp"

namespace dprime {

// The correlation at the place whose top left corner is (top, left). No mark has the score -inf.
struct Mark {
  double score, top, left;
};

struct Scan {
  Shape window;
  std::span<const double> weights;
  // One flag for each place, in row-major order. Empty allows them all.
  std::span<const std::uint8_t> allowed;
  // With more than one, the marks are the highest local maxima that are `separation` apart.
  size_t marks = 1;
  double separation = 0;
};

// Writes `marks` for each image, with the highest first. No map outlives its image.
void scan(Stack images, const Scan& request, std::span<Mark> out, unsigned threads);

}  // namespace dprime
