#include "dprime/fields.hpp"

#include <benchmark/benchmark.h>

#include "dprime/textures.hpp"
#include "dprime/volumes.hpp"
#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

void normals_640_squared(benchmark::State& state) {
  std::vector<float> out(640 * 640);
  for (auto _ : state) white_noise({}, 1, out.size(), out, 1);
}
BENCHMARK(normals_640_squared)->Unit(benchmark::kMillisecond);

// The arguments are the periodic grid's side and the number of low modes.
void eight_fields_of_512(benchmark::State& state) {
  const size_t side = state.range(0), modes = state.range(1);
  const std::vector<double> power(side * (side / 2 + 1), 1), low(modes * modes, 1);
  const FieldGenerator generator({512, 512}, {{side, side}, power},
                                 {{2048, 2048}, {modes, modes}, low});
  std::vector<float> out(8 * 512 * 512);
  for (auto _ : state) generator.sample({}, 8, out, 1);
}
BENCHMARK(eight_fields_of_512)
    ->Args({2048, 0})
    ->Args({640, 0})
    ->Args({640, 121})
    ->Args({768, 61})
    ->Unit(benchmark::kMillisecond);

void eight_volumes_of_64(benchmark::State& state) {
  const VolumeShape crop{64, {64, 64}}, grid{128, {128, 128}};
  const std::vector<double> power(128 * 128 * grid.plane.half_columns(), 1);
  const VolumeGenerator generator(crop, grid, power);
  std::vector<float> out(8 * crop.voxels());
  for (auto _ : state) generator.sample({}, 8, out, 1);
}
BENCHMARK(eight_volumes_of_64)->Unit(benchmark::kMillisecond);

void lumps_on_64_fields(benchmark::State& state) {
  std::vector<float> out(64 * 128 * 128);
  for (auto _ : state) lumpy_fields({}, 64, {128, 128}, {0.01, 1, 5, 0}, out, 1);
}
BENCHMARK(lumps_on_64_fields)->Unit(benchmark::kMillisecond);

void a_million_poisson_counts(benchmark::State& state) {
  const auto means = sample<float>(1'000'000, 1);
  std::vector<float> out(means.size());
  for (auto _ : state) poisson_counts({}, means.data(), 1, means.size(), out, 1);
}
BENCHMARK(a_million_poisson_counts)->Unit(benchmark::kMillisecond);
