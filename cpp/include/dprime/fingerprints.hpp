// Finds the images that are alike, from their thumbnails.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "dprime/stack.hpp"

namespace dprime {

// Two images, by their ranks, that correlate in a band.
struct Likeness {
  size_t first, second, band;
  float correlation;
};

// The features of each thumbnail about its class's mean, which are compared in several bands:
// - the lowest few of its cosine coefficients, each scaled to one variance, for each of `widths`;
// - all of those coefficients;
// - the fine structure of its Fourier amplitudes, which a shift keeps, if there are as many
//   coefficients as the last of `widths`.
// A width that is nearly all the coefficients has no band, and there are none at all if the
// coefficients are fewer than the first.
class Fingerprints {
 public:
  // The thumbnails are float32, and are numbered through the classes. `order` lists them by rank.
  Fingerprints(std::span<const Stack> classes, std::span<const size_t> order,
               std::span<const size_t> widths, unsigned threads);
  ~Fingerprints();

  size_t count() const;
  // The number of features in each band.
  std::vector<size_t> band_sizes() const;

  // out[band][row][rank] = the correlation of each image with those whose ranks are in `rows`.
  void correlate(std::span<const size_t> rows, std::span<float> out, unsigned threads) const;

  // The pairs that correlate above the `least` for a band. Each image is compared with at least the
  // next `reach`.
  std::vector<Likeness> alike(size_t reach, std::span<const double> least, unsigned threads) const;

 private:
  struct Features;
  std::unique_ptr<const Features> features_;
};

}  // namespace dprime
