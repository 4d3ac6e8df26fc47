// Seeded inputs, in vectors of exactly their size so that the address sanitizer sees any overrun.
#pragma once

#include <cmath>
#include <random>
#include <type_traits>
#include <vector>

#include "dprime/stack.hpp"

namespace dprime::test {

template <class T>
std::vector<T> sample(size_t count, unsigned seed, double low = 0, double high = 250) {
  std::mt19937 engine(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(low + (high - low) * std::ldexp(engine(), -32));
  return values;
}

template <class A, class B>
double largest_gap(const std::vector<A>& found, const std::vector<B>& expected) {
  double gap = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    const double own = std::abs(static_cast<double>(found[i]) - expected.at(i));
    if (std::isnan(own)) return own;
    gap = std::max(gap, own);
  }
  return gap;
}

}  // namespace dprime::test
