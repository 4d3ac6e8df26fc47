#pragma once

#include <algorithm>
#include <complex>
#include <numbers>
#include <vector>

#include "fft.hpp"
#include "kernels/table.hpp"

namespace dprime {

// One thread's transforms of kLines lines of any length.
//
// FFTW does not vectorise a large prime factor, so such a length becomes a convolution with a chirp
// at a fast length (Bluestein): 2 j k = j^2 + k^2 - (k - j)^2.
template <class Real>
class LineFft {
 public:
  explicit LineFft(size_t length)
      : length_(length),
        planned_(is_smooth(length) ? length : fast_length(2 * length - 1)),
        plans_(FftPlans<Real>::of(planned_)) {
    if (planned_ != length) prepare_chirps();
  }

  void forward(const Real* in, Real* out, size_t needed = kLines) const {
    planned_ == length_ ? plans_->forward(in, out, needed) : convolve(in, 0, out);
  }
  void backward(const Real* in, Real* out, size_t needed = kLines) const {
    planned_ == length_ ? plans_->backward(in, out, needed) : convolve(in, 1, out);
  }

 private:
  static bool is_smooth(size_t length) {
    for (size_t factor = 2; factor <= 13; ++factor)
      while (length > 1 && length % factor == 0) length /= factor;
    return length <= 1;
  }

  void prepare_chirps() {
    const size_t pitch = line_pitch(planned_);
    Buffer<double> taps(kLines * pitch), gains(kLines * pitch);
    taps.zero();
    for (size_t k = 0; k < length_; ++k) {
      const double turn = static_cast<double>(k * k % (2 * length_)) / static_cast<double>(length_);
      const auto chirp = std::polar(1.0, std::numbers::pi * turn);
      for (size_t back = 0; back < 2; ++back) {
        const double im = back ? chirp.imag() : -chirp.imag();
        chirp_[back].insert(chirp_[back].end(), {Real(chirp.real()), Real(im)});
        for (const size_t place : {k, (planned_ - k) % planned_}) {
          taps[back * pitch + 2 * place] = chirp.real() / static_cast<double>(planned_);
          taps[back * pitch + 2 * place + 1] = -im / static_cast<double>(planned_);
        }
      }
    }
    FftPlans<double>::of(planned_)->forward(taps.data(), gains.data());
    for (size_t back = 0; back < 2; ++back)
      gains_[back].assign(&gains[back * pitch], &gains[back * pitch + 2 * planned_]);
    padded_.reserve(kLines * pitch);
    spectra_.reserve(kLines * pitch);
  }

  void convolve(const Real* in, size_t back, Real* out) const {
    const auto multiply = real_kernels<Real>().multiply_complex;
    const size_t outer = line_pitch(length_), inner = line_pitch(planned_);
    for (size_t line = 0; line < kLines; ++line) {
      multiply(in + line * outer, chirp_[back].data(), length_, &padded_[line * inner]);
      std::fill_n(&padded_[line * inner + 2 * length_], 2 * (planned_ - length_), Real{0});
    }
    plans_->forward(padded_.data(), spectra_.data());
    for (size_t line = 0; line < kLines; ++line)
      multiply(&spectra_[line * inner], gains_[back].data(), planned_, &spectra_[line * inner]);
    plans_->backward(spectra_.data(), padded_.data());
    for (size_t line = 0; line < kLines; ++line)
      multiply(&padded_[line * inner], chirp_[back].data(), length_, out + line * outer);
  }

  const size_t length_, planned_;
  const std::shared_ptr<const FftPlans<Real>> plans_;
  std::vector<Real> chirp_[2], gains_[2];  // forward and backward
  Buffer<Real> padded_, spectra_;
};

}  // namespace dprime
