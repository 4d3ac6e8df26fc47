#include "dprime/observer.hpp"

#include <algorithm>
#include <cmath>

#include "bank.hpp"
#include "gather.hpp"
#include "hotelling.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

constexpr double kRounding = 1e-14;    // of the largest response
constexpr double kMostLeverage = 0.9;  // a class with fewer images than channels can come near 1

// Adds weight x the rows' scatter to the lower triangle. Four rows at a time spare its memory.
void add_scatter(const Residuals& own, size_t channels, double* lower) {
  const size_t count = own.rows.size() / channels;
  const double* row = own.rows.data();
  size_t done = 0;
  for (; done + 4 <= count; done += 4, row += 4 * channels) {
    const double *a = row, *b = a + channels, *c = b + channels, *d = c + channels;
    for (size_t i = 0; i < channels; ++i)
      for (size_t j = 0; j <= i; ++j)
        lower[i * channels + j] += a[i] * a[j] + b[i] * b[j] + (c[i] * c[j] + d[i] * d[j]);
  }
  for (; done < count; ++done, row += channels)
    for (size_t i = 0; i < channels; ++i)
      for (size_t j = 0; j <= i; ++j) lower[i * channels + j] += row[i] * row[j];
  for (size_t i = 0; i < channels; ++i)
    for (size_t j = 0; j <= i; ++j) lower[j * channels + i] = lower[i * channels + j] *= own.weight;
}

// The rows about their mean, in `unit`s. Returns the first channel's largest residual.
double centre(std::span<const double> rows, size_t channels, double unit, double* mean,
              double* residuals) {
  const double per_unit = 1 / unit, count = static_cast<double>(rows.size() / channels);
  double largest = 0;
  for (size_t channel = 0; channel < channels; ++channel) {
    double sum = 0;
    for (size_t i = channel; i < rows.size(); i += channels) sum += rows[i];
    const double middle = mean[channel] = sum * per_unit / count;
    for (size_t i = channel; i < rows.size(); i += channels)
      residuals[i] = rows[i] * per_unit - middle;
  }
  for (size_t i = 0; i < rows.size(); i += channels)
    largest = std::max(largest, std::abs(residuals[i]));
  return largest;
}

// The first channel stands for all.
double unit_of(std::span<const double> rows, size_t channels) {
  double largest = 0;
  for (size_t i = 0; i < rows.size(); i += channels) largest = std::max(largest, std::abs(rows[i]));
  return unit_near(largest);
}

}  // namespace

// Satterthwaite's value makes too much of a small class's few images where the channels are many.
// This one gives the inverse covariance its right mean, by Marchenko and Pastur's equation.
double joint_df(double first, double second, size_t channels) {
  if (first == second) return first + second;
  const double gap = 1 / first - 1 / second, further = static_cast<double>(channels) - 1;
  return 4 / (1 / first + 1 / second - further * gap * gap / (2 + std::hypot(2, further * gap)));
}

Pooled::Pooled(std::span<const Residuals> classes, size_t n) {
  require(n > 0 && n <= 1 << 16 && (classes.size() == 1 || classes.size() == 2),
          "expected one or two classes of responses");
  covariance.resize(n * n);
  std::vector<double> last(classes.size() > 1 ? n * n : 0);
  add_scatter(classes[0], n, covariance.data());
  df = classes[0].df;
  if (classes.size() > 1) {
    add_scatter(classes[1], n, last.data());
    for (size_t i = 0; i < n * n; ++i) covariance[i] += last[i];
    df = joint_df(df, classes[1].df, n);
  }
  whitening.resize(n * n);
  std::vector<double> scratch(n);
  if (!whiten(covariance.data(), n, 0, whitening.data(), scratch.data())) whitening.clear();
  noisiness.assign(classes.size(), 1);
  if (classes.size() == 1 || whitening.empty()) return;

  double trace = 0;
  for (size_t i = 0; i < n; ++i)
    for (size_t j = 0; j <= i; ++j)
      trace += whitening[i * n + j] * dot(&last[j * n], &whitening[i * n], i + 1);
  noisiness = {static_cast<double>(n) - trace, trace};
  // The covariance has been fitted most closely to the smaller class's own images.
  for (const size_t side : {0, 1})
    noisiness[side] /= 1 - std::min(noisiness[side] / classes[side].df, kMostLeverage);
  const double mean = (noisiness[0] + noisiness[1]) / 2;
  for (double& each : noisiness) each /= mean;
}

std::optional<Estimate> estimate(const Responses& responses, size_t set, const Decision& decision) {
  const size_t channels = decision.channels, sets = responses.sets;
  require(channels > 0 && set < sets && (decision.fitted || channels == 1),
          "expected a set, and one channel unless the weights are fitted");
  const bool signal_alone = responses.inserted && responses.present.size() == channels;
  const auto own = [&](std::span<const double> all) {
    const size_t size = all.size() / sets;
    require(all.size() % sets == 0 && size % channels == 0 && size > channels,
            "each class needs two whole rows or more in each set");
    return all.subspan(set * size, size);
  };
  const auto absent = own(responses.absent);
  const auto present = signal_alone ? responses.present : own(responses.present);
  const double m = static_cast<double>(absent.size() / channels);
  const double n = static_cast<double>(present.size() / channels);
  require(!responses.inserted || signal_alone || m == n, "inserted signals need paired rows");

  const double unit = unit_of(absent, channels);
  std::vector<double> values(2 * channels + absent.size() + present.size());
  double *difference = values.data(), *baseline = difference + channels;
  double *without = baseline + channels, *with = without + absent.size();
  const double spread = std::max(centre(absent, channels, unit, baseline, without),
                                 centre(present, channels, unit, difference, with));
  if (!(spread > kRounding)) return std::nullopt;
  for (size_t i = 0; i < channels && !signal_alone; ++i) difference[i] -= baseline[i];

  Residuals classes[] = {{{without, absent.size()}, 1 / (2 * (m - 1)), m - 1},
                         {{with, present.size()}, 1 / (2 * (n - 1)), n - 1}};
  if (signal_alone) classes[0].weight *= 2;
  if (responses.inserted) classes[0].rows = {without, absent.size() * (signal_alone ? 1 : 2)};
  const Pooled pooled({classes, responses.inserted ? 1U : 2U}, channels);
  const double dimensions = static_cast<double>(channels);
  if (pooled.whitening.empty() || std::round(pooled.df) < dimensions) return std::nullopt;

  const Fit best = fit(pooled.whitening.data(), difference, decision, unit, baseline);
  if (!std::isfinite(best.plug_in)) return std::nullopt;
  Pivot pivot{Distribution::chi_square, best.plug_in, pooled.df, pooled.df - dimensions + 1};
  if (!responses.inserted) {
    pivot.distribution = decision.fitted ? Distribution::noncentral_f : Distribution::noncentral_t;
    pivot.scale = pooled.noisiness[0] / m + pooled.noisiness[1] / n;
    pivot.dimensions = dimensions;
  }
  return Estimate{pivot, best.factor};
}

void d_primes(const Responses& responses, const Decision& decision, std::span<double> out,
              unsigned threads) {
  require_size(out, responses.sets);
  if (out.empty()) return;
  constexpr double kNanosecondsPerSet = 3000, kNanosecondsPerBlock = 1e6;
  const double per_set = kNanosecondsPerSet + static_cast<double>(responses.absent.size() /
                                                                  out.size() * decision.channels);
  const size_t step = 1 + static_cast<size_t>(kNanosecondsPerBlock / per_set);
  for_blocks(out.size(), step, threads, [&](size_t first, size_t length) {
    for (size_t set = first; set < first + length; ++set) {
      const std::optional<Estimate> found = estimate(responses, set, decision);
      out[set] = found ? found->limit(0.5) : NAN;
    }
  });
}

std::vector<double> respond(View images, Stack templates, unsigned threads) {
  std::vector<double> responses(images.count * templates.count);
  const size_t pixels = images.shape.pixels();
  correlate_blocks(images, templates, responses.data(), threads, [&](const Stack& block) {
    with_type(block.type, [&]<class Pixel>(Pixel) {
      const Pixel* image = static_cast<const Pixel*>(block.data);
      for (size_t i = 0; i < block.count && pixels >= kFewestPixels; ++i, image += pixels)
        if (std::all_of(image + 1, image + pixels, [&](Pixel value) { return value == *image; }))
          throw Blank();
    });
  });
  return responses;
}

std::vector<std::uint8_t> varying_pixels(View absent, View present) {
  require(absent.shape == present.shape, "the classes must have one shape");
  const size_t pixels = absent.shape.pixels();
  std::vector<std::uint8_t> varying(pixels);
  Buffer<char> scratch;
  // Two images show most stacks to be unmasked.
  for (size_t image = 1; image < std::max(absent.count, present.count); ++image)
    for (const View& own : {absent, present}) {
      if (image >= own.count) continue;
      const Stack pair = gather(own, image - 1, 2, scratch);
      const bool all = with_type(pair.type, [&]<class Pixel>(Pixel) {
        const Pixel* __restrict values = static_cast<const Pixel*>(pair.data);
        std::uint8_t* __restrict flags = varying.data(), every = 1;
        for (size_t i = 0, count = pixels; i < count; ++i)
          every &= flags[i] |= values[i] != values[count + i];
        return every;
      });
      if (all) return varying;
    }
  return varying;
}

}  // namespace dprime
