// How detectable a disk is in power-law noise, to a channelised Hotelling observer.
#include <cmath>
#include <cstdio>
#include <dprime/fields.hpp>
#include <dprime/observer.hpp>
#include <dprime/roc.hpp>
#include <vector>

constexpr std::size_t kSide = 64, kCount = 500, kChannels = 5;
constexpr dprime::Shape kImage{kSide, kSide};
constexpr unsigned kThreads = 2;

double radius_of(std::size_t pixel) {
  return std::hypot(pixel / kSide - (kSide - 1) / 2.0, pixel % kSide - (kSide - 1) / 2.0);
}

// Fields with the power 1 / f^2, cut from a larger periodic grid. Each stream is independent.
std::vector<float> backgrounds(std::uint32_t stream) {
  const dprime::Shape grid{4 * kSide, 4 * kSide};
  std::vector<double> power;
  for (std::size_t row = 0; row < grid.rows; ++row)
    for (std::size_t column = 0; column < grid.half_columns(); ++column) {
      const double f = std::hypot(std::min(row, grid.rows - row), column) / grid.rows;
      power.push_back(f > 0 ? 1 / (f * f) : 0);
    }
  std::vector<float> fields(kCount * kImage.pixels());
  dprime::FieldGenerator(kImage, {grid, power})
      .sample({.seed = 1, .stream = stream}, kCount, fields, kThreads);
  return fields;
}

int main() {
  const std::vector<float> absent = backgrounds(0);
  std::vector<float> present = backgrounds(1);
  for (std::size_t i = 0; i < present.size(); ++i)
    if (radius_of(i % kImage.pixels()) < 5) present[i] += 4;

  std::vector<double> channels;  // Gaussians of doubling width
  for (std::size_t channel = 0; channel < kChannels; ++channel)
    for (std::size_t pixel = 0; pixel < kImage.pixels(); ++pixel)
      channels.push_back(std::exp(-std::pow(radius_of(pixel) / (2 << channel), 2)));
  const dprime::Stack bank = dprime::stack_of(channels, kImage);

  const auto without = dprime::respond(dprime::stack_of(absent, kImage), bank, kThreads);
  const auto with = dprime::respond(dprime::stack_of(present, kImage), bank, kThreads);
  const auto found = dprime::estimate({without, with}, 0, {.channels = kChannels}).value();
  std::printf("Hotelling d' %.2f, 95%% interval %.2f to %.2f\n", found.limit(0.5),
              found.limit(0.025), found.limit(0.975));

  // One channel alone is a fixed template, whose responses are scores.
  const auto x = dprime::respond(dprime::stack_of(present, kImage), bank.slice(1, 1), kThreads);
  const auto y = dprime::respond(dprime::stack_of(absent, kImage), bank.slice(1, 1), kThreads);
  double area = 0;
  dprime::roc_area({x.data(), y.data(), 1, x.size(), y.size()}, {&area, 1}, kThreads);
  std::printf("ROC area of the second channel alone %.3f\n", area);
}
