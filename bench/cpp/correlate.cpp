#include "dprime/correlate.hpp"

#include <benchmark/benchmark.h>

#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

template <class T>
void correlate_8192_images(benchmark::State& state) {
  const Shape shape{128, 128};
  const auto images = sample<T>(8192 * shape.pixels(), 1);
  const auto templates = sample<float>(state.range(0) * shape.pixels(), 2);
  std::vector<double> out(8192 * state.range(0));
  for (auto _ : state) correlate(stack_of(images, shape), stack_of(templates, shape), out, 1);
}
BENCHMARK(correlate_8192_images<float>)->Arg(1)->Arg(10)->Arg(40)->Unit(benchmark::kMillisecond);
BENCHMARK(correlate_8192_images<std::int16_t>)->Arg(10)->Unit(benchmark::kMillisecond);
