// The d' of a linear observer, from images or from its responses to them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dprime/pivot.hpp"
#include "dprime/stack.hpp"

namespace dprime {

// Rows of residuals. `weight` times their scatter is their class's part of the covariance.
struct Residuals {
  std::span<const double> rows;
  double weight, df;
};

// The sum of one or two classes' parts of the covariance.
struct Pooled {
  Pooled(std::span<const Residuals> classes, size_t channels);

  std::vector<double> covariance;
  // Lower triangular. It gives a response unit covariance, and is empty if that is singular.
  std::vector<double> whitening;
  // Each class's variance over the mean of both, averaged over the directions.
  std::vector<double> noisiness;
  double df;
};

// Of the mean of two covariances, which is the sum of theirs if those are equal.
double joint_df(double first, double second, size_t channels);

// How a row of responses becomes a decision.
struct Decision {
  size_t channels = 1;
  bool fitted = true;  // by Hotelling's weights; otherwise there is one channel, with its sign
  // Internal noise has the variance static_noise^2 + induced_noise x that of the images.
  double static_noise = 0, induced_noise = 0;
};

// Rows of responses, for `sets` sets of equal size. If the signal was `inserted`, each present row
// has the background of its absent one, or else `present` is the signal's own single row.
struct Responses {
  std::span<const double> absent, present;
  size_t sets = 1;
  bool inserted = false;
};

// The pivot's limits, times `factor` for the internal noise, are those of d'.
struct Estimate {
  Pivot pivot;
  double factor = 1;

  double limit(double probability) const { return factor * pivot.limit(probability); }
};

// Of one set, whose images are taken to be independent and normal. There is none if the responses
// do not vary, or are too few for their channels.
std::optional<Estimate> estimate(const Responses& responses, size_t set, const Decision& decision);

// The median-unbiased d' of each set, or NaN where there is no estimate.
void d_primes(const Responses& responses, const Decision& decision, std::span<double> out,
              unsigned threads);

// Regions with fewer pixels can be flat by chance.
inline constexpr size_t kFewestPixels = 16;

struct Blank : std::domain_error {
  Blank() : std::domain_error("an image is blank") {}
};

// As `correlate`, but throws Blank for an image whose pixels are all equal.
std::vector<double> respond(View images, Stack templates, unsigned threads);

// Whether each pixel varies between the images of either class. A mask holds the others constant.
std::vector<std::uint8_t> varying_pixels(View absent, View present);

}  // namespace dprime
