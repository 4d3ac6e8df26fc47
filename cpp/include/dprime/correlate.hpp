#pragma once

#include "dprime/stack.hpp"

namespace dprime {

// out[image][template] = the sum over pixels of their product. Templates are float32 or float64.
// An image's responses depend on that image alone, to the bit.
void correlate(View images, Stack templates, std::span<double> out, unsigned threads);

}  // namespace dprime
