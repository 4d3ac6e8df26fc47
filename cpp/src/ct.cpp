// A batch of sinograms shares its geometry, so the images lie across the vector lanes: each ray of
// each view is one cache line that holds that ray of every image, and interpolation needs no
// gather.
#include "dprime/ct.hpp"

#include <cmath>
#include <numbers>
#include <vector>

#include "fft.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

// The kernel's transform, scaled for the inverse FFT and for the sum over views.
template <class Real>
std::vector<Real> kernel_gains(std::span<const double> kernel, size_t length, size_t views) {
  Buffer<double> taps(kLines * line_pitch(length)), gains(kLines * line_pitch(length));
  taps.zero();
  const double scale = std::numbers::pi / static_cast<double>(views * length);
  for (size_t i = 0; i < kernel.size(); ++i)
    taps[2 * ((i + length - kernel.size() / 2) % length)] = kernel[i] * scale;
  FftPlans<double>::of(length)->forward(taps.data(), gains.data());
  return {gains.data(), gains.data() + 2 * length};
}

template <class Real>
class Reconstructor {
 public:
  static constexpr size_t kLanes = kRayBytes / sizeof(Real);

  Reconstructor(Shape sinogram, const Reconstruction& settings)
      : views_(sinogram.rows),
        rays_(sinogram.columns),
        size_(settings.size),
        length_(fast_length(2 * rays_ - 1)),
        fft_(FftPlans<Real>::of(length_)),
        gains_(kernel_gains<Real>(settings.kernel, length_, views_)) {
    for (size_t view = 0; view < views_; ++view) {
      const double angle = std::numbers::pi * static_cast<double>(view) / views_;
      per_column_.push_back(std::cos(angle) / settings.ray_spacing);
      per_row_.push_back(-std::sin(angle) / settings.ray_spacing);
    }
  }

  void run(Stack sinograms, Real* out, unsigned threads) const {
    const size_t pitch = line_pitch(length_);
    run_workers(ceil_div(sinograms.count, kLanes), threads, [&](Tasks& tasks) {
      Buffer<Real> filtered(views_ * (rays_ + kGuardRays) * kLanes), rows(2 * kLines * rays_);
      Buffer<Real> padded(kLines * pitch), spectra(kLines * pitch), results(kLines * pitch);
      filtered.zero();
      padded.zero();
      while (const auto batch = tasks.next()) {
        const size_t first = *batch * kLanes, count = std::min(kLanes, sinograms.count - first);
        // A block of views stays in cache while every image fills its lane.
        for (size_t view = 0; view < views_; view += 2 * kLines)
          for (size_t lane = 0; lane < count; ++lane) {
            const size_t views = std::min(2 * kLines, views_ - view);
            steps_.pair_rows(sinograms.at(((first + lane) * views_ + view) * rays_), sinograms.type,
                             views, rays_, padded.data(), pitch);
            fft_->forward(padded.data(), spectra.data());
            for (size_t line = 0; line < kLines; ++line)
              steps_.multiply_complex(&spectra[line * pitch], gains_.data(), length_,
                                      &spectra[line * pitch]);
            fft_->backward(spectra.data(), results.data());
            if (!steps_.unpair_rows(results.data(), pitch, views, rays_, rows.data()))
              throw NonFinite();
            fill_lane(rows.data(), views, &filtered[view * (rays_ + kGuardRays) * kLanes + lane]);
          }
        for (size_t top = 0; top < size_; top += kTile) {
          tasks.poll();
          if (!steps_.back_project({filtered.data(), views_, rays_, per_row_.data(),
                                    per_column_.data(), size_, count},
                                   top, out + first * size_ * size_))
            throw NonFinite();
        }
      }
    });
  }

 private:
  void fill_lane(const Real* rows, size_t views, Real* lane) const {
    for (size_t view = 0; view < views; ++view)
      for (size_t ray = 0; ray < rays_; ++ray)
        lane[(view * (rays_ + kGuardRays) + 1 + ray) * kLanes] = rows[view * rays_ + ray];
  }

  const size_t views_, rays_, size_, length_;
  const std::shared_ptr<const FftPlans<Real>> fft_;
  const std::vector<Real> gains_;
  const RealKernels<Real>& steps_ = real_kernels<Real>();
  std::vector<double> per_row_, per_column_;
};

}  // namespace

template <class Real>
void reconstruct(Stack sinograms, const Reconstruction& settings, std::span<Real> out,
                 unsigned threads) {
  require_size(out, sinograms.count * settings.size * settings.size);
  require(sinograms.shape.pixels() > 0, "sinograms must have views and rays");
  require(sinograms.shape.columns <= 1 << 20, "a view may have at most 2^20 rays");
  require(settings.ray_spacing >= 1e-6 && settings.ray_spacing <= 1e6,
          "the ray spacing must be from 1e-6 to 1e6");
  require(settings.kernel.size() == 2 * sinograms.shape.columns - 1,
          "the kernel must have 2 * rays - 1 taps");
  Reconstructor<Real>(sinograms.shape, settings).run(sinograms, out.data(), threads);
}

template void reconstruct(Stack, const Reconstruction&, std::span<float>, unsigned);
template void reconstruct(Stack, const Reconstruction&, std::span<double>, unsigned);

}  // namespace dprime
