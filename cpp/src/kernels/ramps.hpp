// Element-wise steps of the display transforms, written so that the compiler vectorises them.
#pragma once

#include "simd.hpp"

namespace dprime::DPRIME_LEVEL {

inline bool widen(const void* in, PixelType type, size_t count, double* out) {
  return with_type(type, [&]<class In>(In) {
    const In* __restrict from = static_cast<const In*>(in);
    double* __restrict to = out;
    for (size_t i = 0, end = count; i < end; ++i) to[i] = from[i];
    if constexpr (std::is_floating_point_v<In>) return all_finite(from, count);
    return true;
  });
}

inline void narrow(const double* in, size_t count, PixelType type, void* out) {
  with_type(type, [&]<class Out>(Out) {
    const double* __restrict from = in;
    Out* __restrict to = static_cast<Out*>(out);
    for (size_t i = 0, end = count; i < end; ++i) to[i] = static_cast<Out>(from[i]);
  });
}

template <class Real>
DPRIME_INLINE Real grey_of(Real x, Ramp<Real> ramp) {
  return lesser(greater((x - ramp.origin) * ramp.slope + ramp.lift, Real{0}), ramp.white);
}

inline void ramp_doubles(const double* in, size_t count, Ramp<double> ramp, bool truncate,
                         double* out) {
  if (truncate)
    for (size_t i = 0; i < count; ++i) out[i] = static_cast<int32_t>(grey_of(in[i], ramp));
  else
    for (size_t i = 0; i < count; ++i) out[i] = grey_of(in[i], ramp);
}

// The weighted sum of the whole grey levels, which are never stored.
inline double weigh_greys(const double* in, const double* weights, size_t count,
                          Ramp<double> ramp) {
  constexpr size_t chains = 2 * kLanes<double>;
  const auto term = [&](size_t i) {
    return static_cast<int32_t>(grey_of(in[i], ramp)) * weights[i];
  };
  double sums[chains] = {};
  size_t i = 0;
  for (; i + chains <= count; i += chains)
    for (size_t chain = 0; chain < chains; ++chain) sums[chain] += term(i + chain);
  double sum = sum_lanes<double>(load<Vec<double>>(sums) + load<Vec<double>>(sums + chains / 2));
  for (; i < count; ++i) sum += term(i);
  return sum;
}

template <class In, class Out>
void ramp_as(const In* __restrict in, size_t count, Ramp<float> ramp, Out* __restrict out) {
  for (size_t i = 0; i < count; ++i)
    out[i] = static_cast<Out>(static_cast<int32_t>(grey_of(static_cast<float>(in[i]), ramp)));
}

inline void ramp_integers(const void* in, PixelType in_type, size_t count, Ramp<float> ramp,
                          PixelType out_type, void* out) {
  with_type(in_type, [&]<class In>(In) {
    if constexpr (std::is_integral_v<In>) {
      if (out_type == PixelType::uint8)
        ramp_as(static_cast<const In*>(in), count, ramp, static_cast<std::uint8_t*>(out));
      else
        ramp_as(static_cast<const In*>(in), count, ramp, static_cast<std::uint16_t*>(out));
    }
  });
}

inline void count_outside(const double* in, size_t count, double low, double high,
                          uint64_t* counts) {
  uint64_t below = 0, above = 0;
  for (size_t i = 0; i < count; ++i) {
    below += in[i] <= low;
    above += (in[i] > low) & (in[i] >= high);
  }
  counts[0] += below;
  counts[1] += above;
}

}  // namespace dprime::DPRIME_LEVEL
