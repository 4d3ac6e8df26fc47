#include "dprime/summaries.hpp"

#include <benchmark/benchmark.h>

#include <numeric>

#include "dprime/display.hpp"
#include "dprime/fingerprints.hpp"
#include "dprime/regions.hpp"
#include "dprime/spectrum.hpp"
#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

constexpr size_t kCount = 2000;
constexpr Shape kImage{128, 128}, kThumbnail{kThumbnailSide, kThumbnailSide};

void survey_images(benchmark::State& state) {
  const auto images = sample<float>(kCount * kImage.pixels(), 1);
  std::vector<double> moments(2 * kCount), mean(kImage.pixels());
  std::vector<float> thumbnails(kCount * kThumbnail.pixels());
  const Traces traces{.thumbnails = thumbnails};
  for (auto _ : state)
    survey(stack_of(images, kImage), {.moments = moments, .mean = mean, .traces = &traces}, 1);
}
BENCHMARK(survey_images)->Unit(benchmark::kMillisecond);

void moments_of_pixels(benchmark::State& state) {
  const auto images = sample<float>(kCount * kImage.pixels(), 1);
  std::vector<double> mean(kImage.pixels()), variance(kImage.pixels());
  for (auto _ : state) pixel_moments(stack_of(images, kImage), mean, variance, 1);
}
BENCHMARK(moments_of_pixels)->Unit(benchmark::kMillisecond);

void fingerprint_thumbnails(benchmark::State& state, bool compared) {
  const auto thumbnails = sample<float>(kCount * kThumbnail.pixels(), 1);
  const Stack classes[] = {stack_of(thumbnails, kThumbnail)};
  const size_t widths[] = {20, 80, 300};
  std::vector<size_t> order(kCount);
  std::iota(order.begin(), order.end(), 0);
  for (auto _ : state) {
    const Fingerprints prints(classes, order, widths, 1);
    if (compared) prints.alike(kCount, std::vector<double>(5, 0.9), 1);
  }
}
BENCHMARK_CAPTURE(fingerprint_thumbnails, alone, false)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(fingerprint_thumbnails, all_pairs, true)->Unit(benchmark::kMillisecond);

void products_at_20_lags(benchmark::State& state) {
  const auto rows = sample<float>(kCount * 256, 1);
  std::vector<double> sums(21), squares(21);
  for (auto _ : state) lagged_products(stack_of(rows, {kCount, 256}), sums, squares);
}
BENCHMARK(products_at_20_lags)->Unit(benchmark::kMillisecond);

void cut_insert_and_level(benchmark::State& state) {
  const auto images = sample<float>(kCount * kImage.pixels(), 1);
  const auto signal = sample<double>(kThumbnail.pixels(), 2);
  std::vector<Corner> corners;
  for (size_t i = 0; i < kCount; ++i) corners.push_back({i, i % 97, i % 89});
  std::vector<float> cut(kCount * kThumbnail.pixels());
  std::vector<double> inserted(cut.size()), levelled(cut.size());
  for (auto _ : state) {
    cut_regions(stack_of(images, kImage), corners, kThumbnail,
                std::as_writable_bytes(std::span(cut)));
    insert_signal(stack_of(cut, kThumbnail), signal, std::span(inserted), 1);
    remove_level(stack_of(inserted, kThumbnail), {}, levelled, 1);
  }
}
BENCHMARK(cut_insert_and_level)->Unit(benchmark::kMillisecond);

void correlate_with_signal_behind_window(benchmark::State& state) {
  const auto images = sample<std::int16_t>(kCount * kImage.pixels(), 1);
  const auto signal = sample<double>(kImage.pixels(), 2);
  std::vector<double> out(kCount);
  Display window;
  window.high = 100;
  for (auto _ : state)
    correlate_shown(stack_of(images, kImage), signal, window, stack_of(signal, kImage), out, 1);
}
BENCHMARK(correlate_with_signal_behind_window)->Unit(benchmark::kMillisecond);

void detrend_images(benchmark::State& state, bool to_power) {
  const auto images = sample<float>(kCount * kImage.pixels(), 1);
  const auto lines = sample<double>(4 * kImage.rows, 2, -0.1, 0.1);
  std::vector<double> out(to_power ? kImage.rows * kImage.half_columns() : images.size());
  for (auto _ : state)
    (to_power ? mean_power : detrend)(stack_of(images, kImage), {lines.data(), lines.data(), 2},
                                      out, 1);
}
BENCHMARK_CAPTURE(detrend_images, alone, false)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(detrend_images, mean_power, true)->Unit(benchmark::kMillisecond);
