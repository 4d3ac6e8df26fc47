#include "dprime/textures.hpp"

#include <cmath>
#include <numbers>
#include <vector>

#include "parallel.hpp"

namespace dprime {
namespace {

constexpr double kReach = 5;  // in sigmas, where a lump is below 4e-6 of its peak

// One sequence's values between 0 and 1, which are never either.
class Uniforms {
 public:
  explicit Uniforms(Sequence sequence) : sequence_(sequence) {}

  double next() {
    if (used_ % 4 == 0)
      words_ = philox({static_cast<std::uint32_t>(used_ / 4), sequence_.stream,
                       static_cast<std::uint32_t>(sequence_.image),
                       static_cast<std::uint32_t>(sequence_.image >> 32)},
                      sequence_.seed);
    return (words_[used_++ % 4] + 0.5) / 4294967296.0;
  }

 private:
  Sequence sequence_;
  std::array<std::uint32_t, 4> words_{};
  std::uint64_t used_ = 0;
};

// Stirling's series past the first few, since std::lgamma writes to a global.
double log_factorial(double k) {
  double product = 1;
  for (; k < 10; ++k) product *= k + 1;
  return (k + 0.5) * std::log(k) - k + 0.5 * std::log(2 * std::numbers::pi / (product * product)) +
         (1.0 / 12 - 1 / (360 * k * k)) / k;
}

// A small mean is drawn by inversion, and a large one by Hörmann's transformed rejection (1993).
double poisson(double mean, Uniforms& uniforms) {
  if (mean < 10) {
    double k = 0, term = std::exp(-mean);
    for (double rest = uniforms.next() - term; rest > 0 && term > 0; rest -= term)
      term *= mean / ++k;
    return k;
  }
  const double b = 0.931 + 2.53 * std::sqrt(mean), a = -0.059 + 0.02483 * b;
  const double squeeze = 0.9277 - 3.6224 / (b - 2), hat = 1.1239 + 1.1328 / (b - 3.4);
  while (true) {
    const double u = uniforms.next() - 0.5, v = uniforms.next(), edge = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / edge + b) * u + mean + 0.43);
    if (edge >= 0.07 && v <= squeeze) return k;
    if (k >= 0 &&
        std::log(v * hat / (a / (edge * edge) + b)) <= k * std::log(mean) - mean - log_factorial(k))
      return k;
  }
}

// A lump along one axis, on the pixels from `first` that it reaches.
struct Profile {
  size_t first = 0;
  std::vector<float> values;

  void place(double uniform, size_t length, double sigma, double amplitude) {
    const double reach = kReach * sigma, end = static_cast<double>(length);
    const double middle = uniform * (end - 1 + 2 * reach) - reach;
    first = static_cast<size_t>(std::clamp(std::ceil(middle - reach), 0.0, end));
    values.clear();
    for (double at = static_cast<double>(first); at < end && at <= middle + reach; ++at) {
      const auto z = static_cast<float>((at - middle) / sigma);
      values.push_back(static_cast<float>(amplitude) * std::exp(-z * z / 2));
    }
  }
};

}  // namespace

void lumpy_fields(Sequence first, size_t count, Shape shape, Lumps lumps, std::span<float> out,
                  unsigned threads) {
  require_size(out, count * shape.pixels());
  const double margin = 2 * kReach * lumps.sigma - 1;
  const double expected = lumps.density * (static_cast<double>(shape.rows) + margin) *
                          (static_cast<double>(shape.columns) + margin);
  require(shape.pixels() > 0 && lumps.sigma > 0 && expected >= 0 && expected <= 1e9,
          "a lumpy field needs pixels, a positive sigma, and at most 10^9 lumps");
  threads = worthwhile(threads, 500 * expected * static_cast<double>(count));
  run_workers(count, threads, [&](Tasks& tasks) {
    Profile down, across;
    while (const auto image = tasks.next()) {
      float* field = out.data() + *image * shape.pixels();
      std::fill_n(field, shape.pixels(), static_cast<float>(lumps.level));
      Uniforms uniforms({first.seed, first.image + *image, first.stream});
      for (auto left = static_cast<size_t>(poisson(expected, uniforms)); left > 0; --left) {
        if (left % 256 == 0) tasks.poll();
        down.place(uniforms.next(), shape.rows, lumps.sigma, lumps.amplitude);
        across.place(uniforms.next(), shape.columns, lumps.sigma, 1);
        for (size_t i = 0; i < down.values.size(); ++i) {
          float* row = field + (down.first + i) * shape.columns + across.first;
          const float height = down.values[i];
          for (size_t j = 0; j < across.values.size(); ++j) row[j] += height * across.values[j];
        }
      }
    }
  });
}

void poisson_counts(Sequence first, const float* means, size_t count, size_t pixels,
                    std::span<float> out, unsigned threads) {
  require_size(out, count * pixels);
  threads = worthwhile(threads, 30 * static_cast<double>(count * pixels));
  run_workers(count, threads, [&](Tasks& tasks) {
    while (const auto image = tasks.next()) {
      Uniforms uniforms({first.seed, first.image + *image, first.stream});
      for (size_t i = *image * pixels; i < (*image + 1) * pixels; ++i) {
        require(means[i] >= 0 && means[i] <= 1e9f, "a mean count must be from 0 to 10^9");
        out[i] = static_cast<float>(poisson(means[i], uniforms));
      }
    }
  });
}

}  // namespace dprime
