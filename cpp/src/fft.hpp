#pragma once

#include <memory>

#include "buffer.hpp"
#include "dprime/fourier.hpp"

namespace dprime {

// Lines are transformed this many at a time, so that a block stays in cache.
inline constexpr size_t kLines = 8;

// Reals from one line of `length` complex values to the next. The padding keeps lines aligned, and
// keeps those of a power-of-two length out of each other's cache sets.
constexpr size_t line_pitch(size_t length) { return 2 * (round_up(length, 16) + 8); }

// FFTW's unnormalised complex transforms of kLines lines, out of place, between Buffers. Any number
// of threads may share one.
template <class Real>
class FftPlans {
 public:
  static std::shared_ptr<const FftPlans> of(size_t length);

  explicit FftPlans(size_t length);
  FftPlans(const FftPlans&) = delete;
  FftPlans& operator=(const FftPlans&) = delete;
  ~FftPlans();

  // Half of the lines are left out if no more than `needed` are in use.
  void forward(const Real* in, Real* out, size_t needed = kLines) const;
  void backward(const Real* in, Real* out, size_t needed = kLines) const;

 private:
  void* plans_[2][2];  // [backward][of half the lines]
};

}  // namespace dprime
