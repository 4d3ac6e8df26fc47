// Display transforms: a curve onto 0..1, gamma, polarity, grey levels, and then luminance.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "dprime/stack.hpp"

namespace dprime {

enum class Curve {
  ramp,     // linear from `low` to `high`; a step above `low` where they are equal
  sigmoid,  // logistic, with the ramp's value and slope at its middle
  table,    // table[x - low], at the nearest entry
};

struct Display {
  Curve curve = Curve::ramp;
  double low = 0;
  double high = 1;
  std::vector<double> table;  // fractions of the output range
  double gamma = 1;           // the fraction is raised to this power
  bool invert = false;
  unsigned white = 255;           // the highest grey level
  bool rounded = true;            // to the nearest grey level, halves upwards
  std::vector<double> luminance;  // if not empty, replaces each grey level

  PixelType output_type() const;
};

// `out` has the bytes of as many pixels, of the display's output type.
void apply_display(Stack images, const Display& display, std::span<std::byte> out,
                   unsigned threads);

// How many pixels are at or below `low`, and how many of the rest at or above `high`.
std::array<std::uint64_t, 2> count_clipped(Stack images, double low, double high, unsigned threads);

// As `correlate`, for the images with any `signal` added, and then displayed.
void correlate_shown(View images, std::span<const double> signal, const Display& display,
                     Stack templates, std::span<double> out, unsigned threads);

// Each display has one float64 template. out[image][display] is that template's
// response to the displayed image, which never leaves the cache.
void correlate_displayed(Stack images, std::span<const Display> displays, const double* templates,
                         std::span<double> out, unsigned threads);

}  // namespace dprime
