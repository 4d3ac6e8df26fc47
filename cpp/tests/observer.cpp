#include "dprime/observer.hpp"

#include <doctest/doctest.h>

#include "dprime/correlate.hpp"
#include "dprime/map.hpp"
#include "dprime/random.hpp"
#include "samples.hpp"

namespace dprime::test {

TEST_CASE("a known signal's limits are those of the chi-square distribution") {
  // With two degrees of freedom, its quantile is -2 ln(1 - p).
  const Pivot pivot{Distribution::chi_square, 3, 2, 2};
  for (const double p : {0.025, 0.5, 0.975})
    CHECK(pivot.limit(p) == doctest::Approx(3 * std::sqrt(-std::log(1 - p))).epsilon(1e-7));
}

TEST_CASE("Hotelling's interval covers the true d', and its estimate is the median") {
  const size_t sets = 2000, count = 15, channels = 3;
  std::vector<float> noise(2 * sets * count * channels);
  white_noise({1, 0, 0}, 1, noise.size(), noise, 1);
  std::vector<double> absent(noise.begin(), noise.begin() + noise.size() / 2);
  std::vector<double> present(noise.begin() + noise.size() / 2, noise.end());
  for (size_t i = 0; i < present.size(); i += channels) present[i] += 2;

  const Responses responses{absent, present, sets};
  std::vector<double> alone(sets), shared(sets);
  d_primes(responses, {channels}, alone, 1);
  d_primes(responses, {channels}, shared, 4);
  CHECK(largest_gap(alone, shared) == 0);
  double covered = 0, above = 0;
  for (size_t set = 0; set < sets; ++set) {
    const Estimate found = estimate(responses, set, {channels}).value();
    covered += found.limit(0.025) < 2 && 2 < found.limit(0.975);
    above += alone[set] > 2;
  }
  // Three standard errors.
  CHECK(std::abs(covered / sets - 0.95) < 0.015);
  CHECK(std::abs(above / sets - 0.5) < 0.034);
}

TEST_CASE_TEMPLATE("symmetric templates give their plain sums", T, std::int16_t, float) {
  for (const Shape shape : {Shape{64, 64}, Shape{65, 71}, Shape{33, 130}}) {
    const size_t count = 70, channels = 5, pixels = shape.pixels();
    const auto images = sample<T>(count * pixels, 1);
    auto weights = sample<double>(channels * pixels, 2, -0.01, 0.01);
    for (size_t at = 0; at < weights.size(); ++at) {
      const size_t row = at % pixels / shape.columns, column = at % shape.columns;
      weights[at] = weights[at - at % pixels + std::min(row, shape.rows - 1 - row) * shape.columns +
                            std::min(column, shape.columns - 1 - column)];
    }
    std::vector<double> expected(count * channels);
    for (size_t i = 0; i < expected.size(); ++i)
      for (size_t at = 0; at < pixels; ++at)
        expected[i] += images[i / channels * pixels + at] * weights[i % channels * pixels + at];
    CHECK(largest_gap(respond(stack_of(images, shape), stack_of(weights, shape), 2), expected) <
          1e-3);
  }
}

TEST_CASE("a map has the d' of each place's own responses") {
  const Shape scan{37, 50}, window{5, 7};
  const size_t count = 21, channels = 2;
  const auto scans = sample<double>(count * scan.pixels(), 1);
  const auto weights = sample<double>(channels * window.pixels(), 2, -0.3, 0.3);
  const Stack all = stack_of(scans, scan), bank = stack_of(weights, window);
  const std::vector<double> signal{40, -70};

  DetectabilityMap map(scan, bank, true);
  map.add(all.slice(0, 3), 1);
  map.add(all.slice(3, count - 3), 4);
  std::vector<double> found(map.places().pixels()), expected;
  map.d_primes(signal, {channels}, found, 2);
  for (size_t row = 0; row < map.places().rows; ++row)
    for (size_t column = 0; column < map.places().columns; ++column) {
      View region = all;
      region.data = &scans[row * scan.columns + column], region.shape = window;
      const auto absent = respond(region, bank, 1);
      expected.push_back(estimate({absent, signal, 1, true}, 0, {channels}).value().limit(0.5));
    }
  CHECK(largest_gap(found, expected) < 1e-8);
}

TEST_CASE("a blank image and an output of the wrong size are refused") {
  const std::vector<float> flat(64, 3);
  const Stack image = stack_of(flat, {8, 8});
  CHECK_THROWS_AS(respond(image, image, 1), Blank);
  std::vector<double> two(2);
  CHECK_THROWS_AS(correlate(image, image, two, 1), std::invalid_argument);
}

}  // namespace dprime::test
