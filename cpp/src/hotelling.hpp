// The small linear algebra of one set of responses. Matrices are n x n, and lower triangular.
#pragma once

#include <algorithm>
#include <cmath>

#include "dprime/observer.hpp"

namespace dprime {

inline double dot(const double* first, const double* second, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += first[i] * second[i];
  return sum;
}

// A power of two, in which no square of values up to `largest` underflows or overflows.
inline double unit_near(double largest) {
  return std::isnormal(largest) ? std::ldexp(1, std::ilogb(largest)) : 1;
}

// The inverse of the Cholesky factor, a row at a time. False if some direction has no more than
// `least` variance, or next to none beside the others.
inline bool whiten(const double* covariance, size_t n, double least, double* inverse,
                   double* scratch) {
  constexpr double kSingular = 1e-13;
  for (size_t i = 0; i < n; ++i) least = std::max(least, kSingular * covariance[i * n + i]);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < i; ++j) scratch[j] = dot(&inverse[j * n], &covariance[i * n], j + 1);
    const double left = covariance[i * n + i] - dot(scratch, scratch, i);
    if (!(left > least)) return false;
    const double per_sd = inverse[i * n + i] = 1 / std::sqrt(left);
    for (size_t k = 0; k < i; ++k) {
      double sum = 0;
      for (size_t j = k; j < i; ++j) sum += scratch[j] * inverse[j * n + k];
      inverse[i * n + k] = -per_sd * sum;
    }
  }
  return true;
}

// The sample d', and the share of it that internal noise leaves.
struct Fit {
  double plug_in, factor;
};

// The responses are in `unit`s.
inline Fit fit(const double* whitening, const double* difference, const Decision& decision,
               double unit, double* scratch) {
  const size_t n = decision.channels;
  for (size_t i = 0; i < n; ++i) scratch[i] = dot(&whitening[i * n], difference, i + 1);
  const double square = dot(scratch, scratch, n);
  const double plug_in = std::copysign(std::sqrt(square), decision.fitted ? 1 : difference[0]);
  if (decision.static_noise == 0 && decision.induced_noise == 0) return {plug_in, 1};
  // Static noise is that of weights of unit length, whose scores have the variance square / length.
  double length = 0;
  for (size_t j = 0; j < n; ++j) {
    double weight = 0;
    for (size_t i = j; i < n; ++i) weight += scratch[i] * whitening[i * n + j];
    length += weight * weight;
  }
  const double fixed = decision.static_noise / unit;
  const double added = decision.induced_noise + (square > 0 ? fixed * fixed * length / square : 0);
  return {plug_in, 1 / std::sqrt(1 + added)};
}

}  // namespace dprime
