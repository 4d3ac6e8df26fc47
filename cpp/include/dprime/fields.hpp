// Stationary Gaussian fields with a given power spectrum.
#pragma once

#include <span>
#include <vector>

#include "dprime/random.hpp"

namespace dprime {

// A power spectrum on the half grid (rows, columns / 2 + 1) of a periodic image.
struct GridSpectrum {
  Shape grid;
  std::span<const double> power;
};

// Power at the frequencies (i / parent.rows, j / parent.columns), for i < modes.rows and
// j < modes.columns, and at their mirror images in either axis. All lie below Nyquist.
struct LowModes {
  Shape parent;
  Shape modes;
  std::span<const double> power;
};

// A field is the corner of a periodic field made by FFT, plus an optional sum of low modes. The
// modes carry the long correlations, so that the periodic grid need be little larger than the crop.
class FieldGenerator {
 public:
  FieldGenerator(Shape crop, GridSpectrum periodic, LowModes low = {});

  Shape shape() const { return crop_; }
  void sample(Sequence first, size_t count, std::span<float> out, unsigned threads) const;

 private:
  struct Workspace;
  void write_periodic(Sequence sequence, Workspace& work, float* out) const;
  void add_low_modes(Sequence sequence, Workspace& work, float* out) const;

  Shape crop_, grid_, modes_;
  std::vector<float> amplitude_;        // [half column][row][re, im]
  std::vector<float> mode_amplitude_;   // [row mode][column mode]
  std::vector<float> row_basis_[2];     // cosines and sines: [half row][mode]
  std::vector<float> column_basis_[2];  // cosines and sines: [panel][mode][column in panel]
};

}  // namespace dprime
