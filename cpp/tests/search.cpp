#include <doctest/doctest.h>

#include <algorithm>

#include "dprime/scan.hpp"
#include "dprime/textures.hpp"
#include "dprime/volumes.hpp"
#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

TEST_CASE("a scan finds a planted spike, and its marks fall") {
  for (const Shape shape : {Shape{40, 48}, Shape{23, 37}}) {
    std::vector<float> image(shape.pixels());
    white_noise({1, 0, 0}, 1, image.size(), image, 1);
    image[11 * shape.columns + 30] = 100;
    const std::vector<double> weights{0, 0, 0, 0, 2, 0};
    for (const size_t count : {1, 900}) {
      std::vector<Mark> marks(count);
      scan({image.data(), PixelType::float32, 1, shape}, {{2, 3}, weights, {}, count, 3}, marks, 2);
      CHECK(std::array{marks[0].score, marks[0].top, marks[0].left} == std::array{200., 10., 29.});
      CHECK(std::ranges::is_sorted(marks, std::greater{}, &Mark::score));
    }
  }
}

TEST_CASE("a flat spectrum gives white volumes, which a flat filter scales") {
  const VolumeShape crop{5, {9, 20}}, grid{7, {11, 34}};
  const std::vector<double> power(grid.slices * grid.plane.rows * grid.plane.half_columns(), 4);
  std::vector<float> alone(200 * crop.voxels()), shared(alone.size());
  const VolumeGenerator generator(crop, grid, power);
  generator.sample({1, 0, 0}, 200, alone, 1);
  generator.sample({1, 0, 0}, 200, shared, 4);
  CHECK(largest_gap(alone, shared) == 0);
  double variance = 0;
  for (const double value : alone) variance += value * value / alone.size();
  CHECK(variance == doctest::Approx(4).epsilon(0.015));

  const std::vector<float> gains(crop.slices * crop.plane.rows * crop.plane.half_columns(), 0.5);
  filter_volumes<float>({alone.data(), PixelType::float32, 200 * crop.slices, crop.plane},
                        crop.slices, {gains.data(), false}, shared, 4);
  for (float& value : alone) value /= 2;
  CHECK(largest_gap(alone, shared) < 1e-5);
}

TEST_CASE("counts of lumps have the mean of the lumps") {
  const Shape shape{9, 14};
  std::vector<float> lumps(4000 * shape.pixels()), counts(lumps.size());
  lumpy_fields({1, 0, 0}, 4000, shape, {0.1, 3, 2, 1}, lumps, 4);
  poisson_counts({2, 0, 0}, lumps.data(), 4000, shape.pixels(), counts, 4);
  double mean = 0;
  for (const double value : counts) mean += value / counts.size();
  CHECK(mean == doctest::Approx(1 + 2 * M_PI * 0.1 * 3 * 4).epsilon(0.015));
}
