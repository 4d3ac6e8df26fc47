#include "dprime/summaries.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "dprime/fourier.hpp"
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
  summarise(view, 1, moments, thumbnails, mean, 2);
  double sum = 0;
  for (size_t row = 0; row < box.rows; ++row)
    for (size_t column = whole.columns - box.columns; column < whole.columns; ++column)
      sum += images[(count - 1) * whole.pixels() + row * whole.columns + column];
  CHECK(moments[2 * count - 2] == doctest::Approx(sum / static_cast<double>(box.pixels())));
  double corner = 0;
  for (size_t i = 0; i < count; ++i) corner += images[i * whole.pixels() + whole.columns - 1];
  CHECK(mean[0] == doctest::Approx(corner / count));

  const Stack classes[] = {stack_of(thumbnails, small)};
  const std::uint16_t order[] = {0, 1};
  std::vector<float> cosines(2 * count), detail(count * detail_size(small));
  fingerprint(classes, order, cosines, detail, 2);
  CHECK(std::abs(cosines[0]) < 1e-3 * std::abs(cosines[1]));  // the level is taken off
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
  const double rows[] = {1, 2, 3, 4, 5, 6};
  std::vector<double> products(6);
  lagged_products(rows, {3, 2}, 2, products);
  CHECK(products == std::vector<double>{11, 17, 39, 0, 0, 0});
}

}  // namespace dprime::test
