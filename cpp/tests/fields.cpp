#include "dprime/fields.hpp"

#include <doctest/doctest.h>

#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

TEST_CASE("Philox gives its published answer") {
  const std::array<std::uint32_t, 4> expected{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1};
  CHECK(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822) == expected);
}

TEST_CASE("normals are Box-Muller of Philox at every vector width") {
  std::vector<float> found(1001);
  white_noise({5, 6, 7}, 1, found.size(), found, 1);
  std::vector<double> expected;
  for (std::uint32_t i = 0; i < found.size(); ++i) {
    const auto words = philox({i / 64 * 16 + i % 16, 7, 6, 0}, 5);
    const std::uint32_t first = words[i % 64 / 32 * 2], second = words[i % 64 / 32 * 2 + 1];
    const double radius = std::sqrt(-2 * std::log(std::ldexp((first >> 1) + 0.5, -31)));
    const double angle = std::ldexp(static_cast<std::int32_t>(second | 1), -32) * M_PI;
    expected.push_back(radius *
                       (i % 32 >= 16 ? std::sin(angle) : (second & 1 ? -1 : 1) * std::cos(angle)));
  }
  CHECK(largest_gap(found, expected) < 1e-5);
}

TEST_CASE("a field's variance is the mean of its power, on any number of threads") {
  const Shape crop{21, 67}, grid{34, 70}, parent{90, 140}, modes{7, 5};
  const std::vector<double> power(grid.rows * grid.half_columns(), 2), low(modes.pixels(), 100);
  const FieldGenerator generator(crop, {grid, power}, {parent, modes, low});
  std::vector<float> alone(400 * crop.pixels()), shared(alone.size());
  generator.sample({1, 0, 0}, 400, alone, 1);
  generator.sample({1, 0, 0}, 400, shared, 4);
  CHECK(largest_gap(alone, shared) == 0);
  double variance = 0;
  for (const double value : alone) variance += value * value / alone.size();
  CHECK(variance == doctest::Approx(2 + 100.0 * 13 * 9 / parent.pixels()).epsilon(0.015));
}
