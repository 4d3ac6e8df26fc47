#include "dprime/pivot.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "distributions.hpp"
#include "dprime/stack.hpp"

namespace dprime {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Past this noncentrality the mean difference is as good as known, and the series are long.
constexpr double kAsIfKnown = 3e3;
constexpr double kMostDf = 1e10;
constexpr double kLogisticPerNormal = 1.6;  // a logistic of this slope is near the normal cdf
constexpr double kTolerance = 1e-7;         // of a tail; the step that follows gains more digits
constexpr int kMostSteps = 200;

// Where a falling function of about a normal cdf's shape is 1 - probability, or `least` if it is
// lower even there. The secant method, within a bracket.
template <class Falling>
double crossing(Falling falling, double probability, double median, double sd, double least) {
  const double tail = std::min(probability, 1 - probability);
  double x = median + sd * std::log(probability / (1 - probability)) / kLogisticPerNormal;
  double slope = -kLogisticPerNormal * probability * (1 - probability) / sd;
  double low = -kInfinity, high = kInfinity, last = NAN, last_excess = NAN, reach = sd;
  for (int step = 0; step < kMostSteps; ++step, reach *= 2) {
    x = std::max(x, least);
    const double excess = falling(x) - (1 - probability);
    if (x == least && excess <= 0) return least;
    (excess > 0 ? low : high) = x;
    if (const double secant = (excess - last_excess) / (x - last); secant < 0) slope = secant;
    const double next = x - std::clamp(excess / slope, -reach, reach);
    if (std::abs(excess) < kTolerance * tail) return std::max(next, least);
    if (high - low < kTolerance * kTolerance * (sd + std::abs(x))) break;
    last = x, last_excess = excess;
    x = low < next && next < high   ? next
        : std::isfinite(high - low) ? (low + high) / 2
                                    : x + std::copysign(reach, excess);
  }
  return x;
}

double chi_square_quantile(double probability, double df) {
  const auto above = [&](double log_ratio) {
    return 1 - chi_square_cdf(df * std::exp(log_ratio), df);
  };
  return df * std::exp(crossing(above, probability, -2 / (3 * df), std::sqrt(2 / df), -kInfinity));
}

}  // namespace

double Pivot::limit(double probability) const {
  require(probability > 0 && probability < 1, "the probability must lie between 0 and 1");
  require(std::isfinite(estimate) && scale >= 0 && scale < kInfinity && dimensions > 0 &&
              dimensions < kMostDf && residual_df > 0 && df > 0 &&
              std::max(df, residual_df) < kMostDf,
          "the pivot is out of range");
  const double root = std::sqrt(scale);
  if (distribution == Distribution::chi_square || std::abs(estimate) >= kAsIfKnown * root) {
    const double tail = estimate >= 0 ? probability : 1 - probability;
    return estimate * std::sqrt(chi_square_quantile(tail, residual_df) / df);
  }
  const double observed = estimate / root, square = observed * observed * residual_df / df;
  const double sd = std::sqrt(1 + square / (2 * residual_df));
  const double shrunk = std::max(0.0, 1 - 2 / (3 * residual_df));  // a chi-square's median / mean
  if (distribution == Distribution::noncentral_t) {
    const auto cdf = [&](double mean) { return noncentral_t_cdf(observed, df, mean); };
    return root * crossing(cdf, probability, observed * std::sqrt(shrunk), sd, -kInfinity);
  }
  const auto cdf = [&](double mean) {
    return noncentral_f_cdf(square / dimensions, dimensions, residual_df, mean * mean);
  };
  const double median = std::sqrt(std::max(0.0, square * shrunk - (dimensions - 1)));
  return root * crossing(cdf, probability, median, sd, 0);
}

}  // namespace dprime
