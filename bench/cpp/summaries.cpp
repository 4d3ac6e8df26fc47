#include "dprime/summaries.hpp"

#include <benchmark/benchmark.h>

#include <numeric>

#include "dprime/spectrum.hpp"
#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

constexpr size_t kCount = 2000;
constexpr Shape kImage{128, 128}, kThumbnail{kThumbnailSide, kThumbnailSide};

void summarise_images(benchmark::State& state) {
  const auto images = sample<float>(kCount * kImage.pixels(), 1);
  std::vector<double> moments(2 * kCount), mean(kImage.pixels());
  std::vector<float> thumbnails(kCount * kThumbnail.pixels());
  for (auto _ : state) summarise(stack_of(images, kImage), 1, moments, thumbnails, mean, 1);
}
BENCHMARK(summarise_images)->Unit(benchmark::kMillisecond);

void fingerprint_thumbnails(benchmark::State& state) {
  const auto thumbnails = sample<float>(kCount * kThumbnail.pixels(), 1);
  const Stack classes[] = {stack_of(thumbnails, kThumbnail)};
  std::vector<std::uint16_t> order(kThumbnail.pixels());
  std::iota(order.begin(), order.end(), 0);
  std::vector<float> cosines(thumbnails.size()), detail(kCount * detail_size(kThumbnail));
  for (auto _ : state) fingerprint(classes, order, cosines, detail, 1);
}
BENCHMARK(fingerprint_thumbnails)->Unit(benchmark::kMillisecond);

void products_at_20_lags(benchmark::State& state) {
  const auto rows = sample<double>(kCount * 256, 1);
  std::vector<double> out(kCount * 20);
  for (auto _ : state) lagged_products(rows.data(), {kCount, 256}, 20, out);
}
BENCHMARK(products_at_20_lags)->Unit(benchmark::kMillisecond);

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
