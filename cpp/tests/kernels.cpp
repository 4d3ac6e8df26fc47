// Each kernel against plain loops in double precision.
#include <doctest/doctest.h>

#include <algorithm>
#include <complex>
#include <numbers>

#include "dprime/correlate.hpp"
#include "dprime/ct.hpp"
#include "dprime/display.hpp"
#include "dprime/fourier.hpp"
#include "dprime/roc.hpp"
#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;
using std::numbers::pi;

TEST_CASE_TEMPLATE("correlation", T, std::uint8_t, std::int16_t, std::uint16_t, float, double) {
  for (const Shape shape : {Shape{1, 3}, Shape{9, 9}, Shape{32, 32}, Shape{75, 71}})
    for (const size_t count : {1, 2, 7, 37})
      for (const size_t templates : {1, 4, 13, 45}) {
        const size_t pixels = shape.pixels();
        const auto images = sample<T>(count * pixels, 1, 200, 250);
        const auto weights = sample<double>(templates * pixels, 2, -1, 1);
        std::vector<double> found(count * templates), expected(found.size());
        for (size_t i = 0; i < expected.size(); ++i)
          for (size_t p = 0; p < pixels; ++p)
            expected[i] += images[i / templates * pixels + p] * weights[i % templates * pixels + p];
        correlate(stack_of(images, shape), stack_of(weights, shape), found, 2);
        CHECK(largest_gap(found, expected) < 1e-3);
      }
}

TEST_CASE_TEMPLATE("a linear phase shifts the image", Real, float, double) {
  for (const Shape shape : {Shape{1, 1}, Shape{16, 16}, Shape{19, 34}, Shape{45, 17}}) {
    const auto images = sample<Real>(3 * shape.pixels(), 3);
    std::vector<std::complex<Real>> gains;
    for (size_t row = 0; row < shape.rows; ++row)
      for (size_t column = 0; column < shape.half_columns(); ++column)
        gains.emplace_back(
            std::polar(1.0, 2 * pi * (3.0 * row / shape.rows + 5.0 * column / shape.columns)));
    std::vector<Real> found(images.size()), expected;
    for (size_t row = 0; row < 3 * shape.rows; ++row)
      for (size_t column = 0; column < shape.columns; ++column) {
        const size_t from = row - row % shape.rows + (row + 3) % shape.rows;
        expected.push_back(images[from * shape.columns + (column + 5) % shape.columns]);
      }
    filter_images<Real>(stack_of(images, shape), {reinterpret_cast<Real*>(gains.data()), true},
                        found, 2);
    CHECK(largest_gap(found, expected) < (sizeof(Real) == 4 ? 5e-4 : 1e-11));
  }
}

TEST_CASE_TEMPLATE("windows", T, std::uint8_t, std::int16_t, std::uint16_t, float) {
  for (const Curve curve : {Curve::ramp, Curve::sigmoid})
    for (const size_t count : {37, 600'001}) {
      const auto pixels = sample<T>(count, 5);
      Display display;
      display.curve = curve, display.low = 50, display.high = 149;
      std::vector<double> expected;
      for (const double x : pixels)
        expected.push_back(curve == Curve::ramp ? 255 * std::clamp((x - 50) / 99, 0.0, 1.0)
                                                : 255 / (1 + std::exp(-4 * (x - 99.5) / 99)));
      std::vector<std::uint8_t> found(count);
      apply_display(stack_of(pixels, {1, count}), display, std::as_writable_bytes(std::span(found)),
                    2);
      CHECK(largest_gap(found, expected) <= 0.500001);

      const std::vector<double> ones(count, 1);
      double sum = 0, total = 0;
      for (const double grey : found) total += grey;
      correlate_displayed(stack_of(pixels, {1, count}), {&display, 1}, ones.data(), {&sum, 1}, 2);
      CHECK(sum == total);
      const auto below = std::ranges::count_if(pixels, [](T x) { return x <= 50; });
      CHECK(count_clipped(stack_of(pixels, {1, count}), 50, 149, 2)[0] == size_t(below));
    }
}

TEST_CASE("ROC area and placements") {
  for (const size_t n : {1, 61, 30'001})
    for (const double spread : {6.0, 1e9}) {
      auto x = sample<double>(n, 6, 1, spread), y = sample<double>(n + 6, 7, 0, spread);
      for (auto* scores : {&x, &y})
        for (double& score : *scores) score = std::pow(std::floor(score), 9);
      auto sorted = y;
      std::ranges::sort(sorted);
      std::vector<double> expected, of_x(n), of_y(y.size());
      double area = 0, mean = 0;
      for (const double score : x) {
        const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), score);
        expected.push_back((first - sorted.begin() + (last - first) / 2.0) / y.size());
        mean += expected.back() / n;
      }
      const Scores scores{x.data(), y.data(), 1, n, y.size()};
      roc_area(scores, {&area, 1}, 3);
      roc_placements(scores, of_x, of_y, 3);
      CHECK(area == doctest::Approx(mean).epsilon(1e-10));
      CHECK(largest_gap(of_x, expected) < 1e-15);
    }
}

TEST_CASE_TEMPLATE("back-projection", Real, float, double) {
  constexpr size_t views = 17, rays = 11, size = 19, count = 18;
  const auto sinograms = sample<Real>(count * views * rays, 8);
  std::vector<double> identity(2 * rays - 1), expected(count * size * size);
  identity[rays - 1] = 1;
  for (size_t i = 0; i < expected.size(); ++i)
    for (size_t view = 0; view < views; ++view) {
      const double angle = pi * view / views, x = i % size - 9.0, y = 9.0 - i / size % size;
      const double place = 5 + (x * std::cos(angle) + y * std::sin(angle)) / 1.5;
      for (size_t ray = 0; ray < rays; ++ray)
        expected[i] += pi / views * std::max(0.0, 1 - std::abs(place - ray)) *
                       sinograms[(i / (size * size) * views + view) * rays + ray];
    }
  std::vector<Real> found(expected.size());
  reconstruct<Real>(stack_of(sinograms, {views, rays}), {size, 1.5, identity}, found, 2);
  CHECK(largest_gap(found, expected) < (sizeof(Real) == 4 ? 2e-3 : 1e-10));
}

TEST_CASE("bad input throws") {
  std::vector<float> images(64, 1), out(64);
  std::vector<double> responses(4), one(1);
  CHECK_THROWS_AS(correlate(stack_of(images, {8, 8}), stack_of(images, {4, 4}), responses, 1),
                  std::invalid_argument);
  images[63] = NAN;
  CHECK_THROWS_AS(correlate(stack_of(images, {8, 8}), stack_of(images, {8, 8}), one, 1), NonFinite);
}
