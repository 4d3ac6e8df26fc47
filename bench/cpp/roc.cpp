#include "dprime/roc.hpp"

#include <benchmark/benchmark.h>

#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

// The arguments are the number of areas and the scores in each class.
void areas(benchmark::State& state) {
  const size_t rows = state.range(0), n = state.range(1);
  const auto present = sample<double>(rows * n, 1, 50, 300), absent = sample<double>(rows * n, 2);
  std::vector<double> out(rows);
  for (auto _ : state) roc_area({present.data(), absent.data(), rows, n, n}, out, 1);
}
BENCHMARK(areas)->Args({1, 1'000'000})->Args({10'000, 64})->Unit(benchmark::kMillisecond);

void placements_of_a_million(benchmark::State& state) {
  const size_t n = 1'000'000;
  const auto present = sample<double>(n, 1, 50, 300), absent = sample<double>(n, 2);
  std::vector<double> of_present(n), of_absent(n);
  for (auto _ : state)
    roc_placements({present.data(), absent.data(), 1, n, n}, of_present, of_absent, 1);
}
BENCHMARK(placements_of_a_million)->Unit(benchmark::kMillisecond);
