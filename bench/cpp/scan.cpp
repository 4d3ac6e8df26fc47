#include "dprime/scan.hpp"

#include <benchmark/benchmark.h>

#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

// The argument is the number of marks on each image.
void search_64_images(benchmark::State& state) {
  const Shape shape{256, 256}, window{21, 21};
  const size_t marks = state.range(0);
  const auto images = sample<float>(64 * shape.pixels(), 1);
  const auto weights = sample<double>(window.pixels(), 2, -1, 1);
  std::vector<Mark> out(64 * marks);
  for (auto _ : state) scan(stack_of(images, shape), {window, weights, {}, marks, 10}, out, 1);
}
BENCHMARK(search_64_images)->Arg(1)->Arg(10)->Unit(benchmark::kMillisecond);
