#include "dprime/observer.hpp"

#include <benchmark/benchmark.h>

#include "dprime/map.hpp"
#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

template <class T>
void respond_to_4000_images_with_symmetric_templates(benchmark::State& state) {
  const Shape shape{128, 128};
  const auto images = sample<T>(4000 * shape.pixels(), 1);
  const std::vector<double> flat(10 * shape.pixels(), 1);
  for (auto _ : state) respond(stack_of(images, shape), stack_of(flat, shape), 1);
}
BENCHMARK(respond_to_4000_images_with_symmetric_templates<float>)->Unit(benchmark::kMillisecond);
BENCHMARK(respond_to_4000_images_with_symmetric_templates<std::int16_t>)
    ->Unit(benchmark::kMillisecond);

void d_primes_of_2000_sets(benchmark::State& state) {
  const size_t sets = 2000, channels = 5, values = sets * 50 * channels;
  const auto absent = sample<double>(values, 1), present = sample<double>(values, 2, 50, 300);
  std::vector<double> out(sets);
  for (auto _ : state) d_primes({absent, present, sets}, {channels}, out, 1);
}
BENCHMARK(d_primes_of_2000_sets)->Unit(benchmark::kMillisecond);

void map_50_scans(benchmark::State& state) {
  const Shape scan{256, 256}, window{32, 32};
  const auto scans = sample<float>(50 * scan.pixels(), 1);
  const auto templates = sample<double>(5 * window.pixels(), 2, -0.05, 0.05);
  const auto signal = sample<double>(5, 3);
  for (auto _ : state) {
    DetectabilityMap map(scan, stack_of(templates, window), false);
    map.add(stack_of(scans, scan), 1);
    std::vector<double> out(map.places().pixels());
    map.d_primes(signal, {5}, out, 1);
  }
}
BENCHMARK(map_50_scans)->Unit(benchmark::kMillisecond);
