#include "distributions.hpp"

#include <math.h>

#include <cmath>
#include <numbers>

namespace dprime {
namespace {

constexpr double kNegligible = 1e-15;
constexpr int kMostTerms = 1'000'000;  // far more than the root of any degrees of freedom
constexpr double kMostMean = 1e10;     // far past any value observed, and the series is endless

// std::lgamma writes a global, which threads would race for.
double log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

// The incomplete beta function over x^a (1 - x)^b / (a B(a, b)), by its continued fraction. The
// convergents are rescaled once a step, which takes fewer divisions than Lentz's method.
double beta_fraction(double a, double b, double x) {
  double earlier_top = 1, earlier_bottom = 1, top = 1, bottom = 1 - (a + b) * x / (a + 1);
  for (double m = 1; m < kMostTerms; ++m) {
    const double middle = a + 2 * m, shared = x / ((middle - 1) * middle * (middle + 1));
    const double even = m * (b - m) * (middle + 1) * shared;
    const double odd = -(a + m) * (a + b + m) * (middle - 1) * shared;
    const double even_top = top + even * earlier_top, even_bottom = bottom + even * earlier_bottom;
    const double rescale = 1 / (even_bottom + odd * bottom), before = top;
    top = (even_top + odd * top) * rescale;
    earlier_top = even_top * rescale;
    earlier_bottom = even_bottom * rescale;
    bottom = 1;
    if (m > 1 && !(std::abs(top - before) > kNegligible * std::abs(top))) break;
  }
  return top;
}

// The sum over j >= 0 of exp(-mean) mean^(j + shift) / (j + shift)! x I(a + j, b), where I is the
// incomplete beta function at odds / (1 + odds). It is summed outwards from the largest weight.
double beta_mixture(double mean, double shift, double a, double b, double odds) {
  if (odds <= 0 || mean > kMostMean) return 0;
  const double x = odds / (1 + odds), mode = std::floor(mean), first = a + mode;
  // I(a, b) - I(a + 1, b), at the mode.
  const double step = std::exp(log_gamma(first + b) - log_gamma(first + 1) - log_gamma(b) -
                               first * std::log1p(1 / odds) - b * std::log1p(odds));
  const double beta = x * (first + b + 2) < first + 1
                          ? step * beta_fraction(first, b, x)
                          : 1 - step * first / b * beta_fraction(b, first, 1 / (1 + odds));
  if (mean == 0) return shift == 0 ? beta : 0;
  const double largest =
      std::exp((mode + shift) * std::log(mean) - mean - log_gamma(mode + shift + 1));
  double sum = largest * beta, weight = largest, value = beta, change = step;
  for (double j = mode; weight > kNegligible && value > 0; ++j) {
    const double shared = 1 / ((a + j + 1) * (j + shift + 1));
    value -= change;
    change *= x * (a + b + j) * (j + shift + 1) * shared;
    weight *= mean * (a + j + 1) * shared;
    sum += weight * value;
  }
  weight = largest, value = beta, change = step;
  for (double j = mode, per_mean = 1 / mean; j > 0 && weight > kNegligible; --j) {
    change *= (a + j) / (x * (a + b + j - 1));
    value += change;
    weight *= (j + shift) * per_mean;
    sum += weight * value;
  }
  return sum;
}

}  // namespace

double chi_square_cdf(double value, double df) {
  const double a = df / 2, x = value / 2;
  const double first = std::exp(a * std::log(x) - x - log_gamma(a + 1));
  if (first < 1e-290) return x > a;  // the series would overflow
  double term = first, sum = first;
  for (double n = a + 1; term > kNegligible * sum; ++n) sum += term *= x / n;
  return sum;
}

double noncentral_f_cdf(double value, double df1, double df2, double noncentrality) {
  return beta_mixture(noncentrality / 2, 0, df1 / 2, df2 / 2, value * df1 / df2);
}

double noncentral_t_cdf(double value, double df, double mean) {
  if (value < 0) return 1 - noncentral_t_cdf(-value, df, -mean);
  const double half = mean * mean / 2, odds = value * value / df;
  const double even = beta_mixture(half, 0, 0.5, df / 2, odds);
  const double odd = beta_mixture(half, 0.5, 1, df / 2, odds);
  return (std::erfc(mean / std::numbers::sqrt2) + even + std::copysign(odd, mean)) / 2;
}

}  // namespace dprime
