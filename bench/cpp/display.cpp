#include "dprime/display.hpp"

#include <benchmark/benchmark.h>

#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

void window_64_slices(benchmark::State& state, Curve curve) {
  const auto pixels = sample<std::int16_t>(64 * 512 * 512, 1, -1024, 2000);
  std::vector<std::uint8_t> out(pixels.size());
  Display display;
  display.curve = curve, display.low = -160, display.high = 239;
  for (auto _ : state)
    apply_display(stack_of(pixels, {512, 512}), display, std::as_writable_bytes(std::span(out)), 1);
}
BENCHMARK_CAPTURE(window_64_slices, linear, Curve::ramp)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(window_64_slices, sigmoid, Curve::sigmoid)->Unit(benchmark::kMillisecond);

void sweep_10000_sites_through_28_windows(benchmark::State& state) {
  const auto pixels = sample<float>(10'000 * 81, 1);
  const auto templates = sample<double>(28 * 81, 2);
  Display display;
  display.low = 100, display.high = 200;
  const std::vector<Display> displays(28, display);
  std::vector<double> out(10'000 * 28);
  for (auto _ : state)
    correlate_displayed(stack_of(pixels, {9, 9}), displays, templates.data(), out, 1);
}
BENCHMARK(sweep_10000_sites_through_28_windows)->Unit(benchmark::kMillisecond);

void count_clipped_in_64_slices(benchmark::State& state) {
  const auto pixels = sample<std::int16_t>(64 * 512 * 512, 1, -1024, 2000);
  for (auto _ : state) count_clipped(stack_of(pixels, {512, 512}), -160, 239, 1);
}
BENCHMARK(count_clipped_in_64_slices)->Unit(benchmark::kMillisecond);
