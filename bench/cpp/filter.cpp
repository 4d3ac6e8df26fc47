#include <benchmark/benchmark.h>

#include "dprime/fourier.hpp"
#include "dprime/volumes.hpp"
#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

void filter_16_images(benchmark::State& state) {
  const Shape shape{size_t(state.range(0)), size_t(state.range(0))};
  const auto images = sample<float>(16 * shape.pixels(), 1);
  const auto gains = sample<float>(shape.rows * shape.half_columns(), 2);
  std::vector<float> out(images.size());
  for (auto _ : state) filter_images<float>(stack_of(images, shape), {gains.data(), false}, out, 1);
}
BENCHMARK(filter_16_images)->Arg(32)->Arg(500)->Arg(509)->Arg(512)->Unit(benchmark::kMillisecond);

void filter_16_volumes(benchmark::State& state) {
  const Shape shape{64, 64};
  const auto images = sample<float>(16 * 64 * shape.pixels(), 1);
  const auto gains = sample<float>(64 * shape.rows * shape.half_columns(), 2);
  std::vector<float> out(images.size());
  for (auto _ : state) filter_volumes<float>(stack_of(images, shape), 64, {gains.data()}, out, 1);
}
BENCHMARK(filter_16_volumes)->Unit(benchmark::kMillisecond);

void autocovariance_on_a_grid_of_2048(benchmark::State& state) {
  const Shape grid{2048, 2048}, lags{512, 512};
  const auto power = sample<double>(grid.rows * grid.half_columns(), 1);
  std::vector<double> out(lags.pixels());
  for (auto _ : state) autocovariance(power.data(), grid, lags, out);
}
BENCHMARK(autocovariance_on_a_grid_of_2048)->Unit(benchmark::kMillisecond);
