#include "dprime/ct.hpp"

#include <benchmark/benchmark.h>

#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

template <class Real>
void reconstruct_16_images(benchmark::State& state) {
  const Shape shape{180, 240};
  const auto sinograms = sample<Real>(16 * shape.pixels(), 1);
  const auto kernel = sample<double>(2 * shape.columns - 1, 2);
  std::vector<Real> out(16 * 160 * 160);
  for (auto _ : state)
    reconstruct<Real>(stack_of(sinograms, shape), {160, 2.0 / 3, kernel}, out, 1);
}
BENCHMARK(reconstruct_16_images<float>)->Unit(benchmark::kMillisecond);
BENCHMARK(reconstruct_16_images<double>)->Unit(benchmark::kMillisecond);
