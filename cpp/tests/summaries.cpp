#include "dprime/summaries.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "dprime/fingerprints.hpp"
#include "dprime/fourier.hpp"
#include "dprime/regions.hpp"
#include "dprime/spectrum.hpp"
#include "samples.hpp"

namespace dprime::test {

TEST_CASE_TEMPLATE("a box read from right to left has its moments", T, std::int16_t, float) {
  const Shape whole{80, 75}, box{67, 70};
  const size_t count = 300;
  const auto images = sample<T>(count * whole.pixels(), 1);
  View view = stack_of(images, whole);
  view.data = &images[whole.columns - 1];
  view.shape = box;
  view.strides[2] *= -1;
  const Shape small = thumbnail_shape(box);
  std::vector<double> moments(2 * count), mean(box.pixels());
  std::vector<float> thumbnails(count * small.pixels());
  const size_t rows[] = {0, 66};
  std::vector<float> samples(count * 2 * 24), steps(count * 3 * 11);
  const Traces traces{1, thumbnails, rows, 3, samples, 63 * box.columns + 58, {4, 12}, steps};
  survey(view, {.moments = moments, .mean = mean, .traces = &traces}, 2);
  double sum = 0;
  for (size_t row = 0; row < box.rows; ++row)
    for (size_t column = whole.columns - box.columns; column < whole.columns; ++column)
      sum += images[(count - 1) * whole.pixels() + row * whole.columns + column];
  CHECK(moments[2 * count - 2] == doctest::Approx(sum / static_cast<double>(box.pixels())));
  double corner = 0;
  for (size_t i = 0; i < count; ++i) corner += images[i * whole.pixels() + whole.columns - 1];
  CHECK(mean[0] == doctest::Approx(corner / count));

  std::vector<double> same(box.pixels()), variance(box.pixels());
  pixel_moments(view, same, variance, 2);
  CHECK(same.back() == doctest::Approx(mean.back()));
}

TEST_CASE("fingerprints find a copy, and nothing else") {
  const Shape shape{23, 31};
  const size_t count = 301, widths[] = {20, 300};
  auto images = sample<float>(count * shape.pixels(), 1);
  std::copy_n(&images[7 * shape.pixels()], shape.pixels(), &images[300 * shape.pixels()]);
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  const Stack classes[] = {stack_of(images, shape)};
  const Fingerprints prints(classes, order, widths, 2);
  const auto found = prints.alike(count, std::vector<double>(4, 0.99), 2);
  REQUIRE(found.size() == 4);
  for (const Likeness& each : found) CHECK((each.first == 7 && each.second == 300));
  std::vector<float> correlations(4 * count);
  prints.correlate(std::span(order).last(1), correlations, 2);
  CHECK(correlations[3 * count + 7] == doctest::Approx(1));
}

TEST_CASE("a region is cut, given a signal and levelled") {
  const std::vector<std::int16_t> images{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const Corner corners[] = {{1, 0, 1}};
  std::vector<std::int16_t> cut(4);
  cut_regions(stack_of(images, {2, 3}), corners, {2, 2}, std::as_writable_bytes(std::span(cut)));
  CHECK(cut == std::vector<std::int16_t>{8, 9, 11, 12});
  std::vector<double> sums(4), levelled(4);
  insert_signal(stack_of(cut, {2, 2}), std::vector<double>{0, 0, 0, 1}, std::span(sums), 1);
  remove_level(stack_of(sums, {2, 2}), std::vector<std::uint8_t>{1, 1, 0, 1}, levelled, 1);
  CHECK(levelled == std::vector<double>{-2, -1, 0, 3});
}

TEST_CASE("the mean power's inverse is the mean square at lag zero") {
  const Shape shape{21, 18};
  const auto images = sample<double>(20 * shape.pixels(), 4);
  const std::vector<double> ones(4 * shape.rows, 1), zeros(shape.pixels());
  std::vector<double> power(shape.rows * shape.half_columns()), lags(6);
  mean_power(stack_of(images, shape), {ones.data(), ones.data(), 0, zeros.data()}, power, 2);
  autocovariance(power.data(), shape, {2, 3}, lags);
  const double squares = std::inner_product(images.begin(), images.end(), images.begin(), 0.0);
  CHECK(lags[0] == doctest::Approx(squares / 20));
}

TEST_CASE("lagged products end with the rows") {
  const std::vector<double> rows{1, 2, 3, 4, 5, 6};
  std::vector<double> sums(4), squares(4);
  lagged_products(stack_of(rows, {3, 2}), sums, squares);
  CHECK(sums == std::vector<double>{5 + 25 + 61, 11 + 39, 17, 0});
  CHECK(squares[1] == 11 * 11 + 39 * 39);
}

}  // namespace dprime::test
