// Filters and Gaussian fields in three dimensions. Spectra lie on NumPy's rfftn grid.
#pragma once

#include <span>
#include <vector>

#include "dprime/fourier.hpp"
#include "dprime/random.hpp"

namespace dprime {

struct VolumeShape {
  size_t slices = 0;
  Shape plane;

  size_t voxels() const { return slices * plane.pixels(); }
};

// out = irfftn(rfftn(volume) * transfer) for each run of `slices` images, computed in Real.
template <class Real>
void filter_volumes(Stack images, size_t slices, Transfer<Real> transfer, std::span<Real> out,
                    unsigned threads);

// A field is the corner of a periodic field with the given power.
class VolumeGenerator {
 public:
  VolumeGenerator(VolumeShape crop, VolumeShape grid, std::span<const double> power);

  VolumeShape shape() const { return crop_; }
  void sample(Sequence first, size_t count, std::span<float> out, unsigned threads) const;

 private:
  VolumeShape crop_, grid_;
  std::vector<float> amplitude_;  // [half column][row][slice][re, im]
};

}  // namespace dprime
