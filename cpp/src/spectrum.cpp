#include "dprime/spectrum.hpp"

#include <cmath>
#include <vector>

#include "gather.hpp"
#include "parallel.hpp"
#include "plane.hpp"

namespace dprime {
namespace {

constexpr double kNanosecondsPerPixel = 2;

// One thread's detrending of one image after another.
class Detrender {
 public:
  Detrender(View images, Detrending method)
      : images_(images), method_(method), lines_(3 * images.shape.columns) {
    require(images.shape.columns >= 8, "images must have eight columns or more");
    require(method.degree <= 2, "the degree may be at most 2");
  }

  template <class Real>
  void write(size_t image, Real* out) {
    real_kernels<Real>().detrend(gather(images_, image, 1, scratch_), method_, lines_.data(), out);
  }

 private:
  const View images_;
  const Detrending method_;
  Buffer<double> lines_;
  Buffer<char> scratch_;
};

template <class Real>
auto power_by_share(View images, Detrending method, unsigned threads) {
  const Shape shape = images.shape;
  const PixelType type = pixel_type<Real>();
  const size_t half = shape.half_columns(), pitch = line_pitch(shape.rows);
  const Shares shares{images.count};
  std::vector sums(shares.count, std::vector<double>(2 * half * shape.rows));
  run_workers(shares.count, threads, [&](Tasks& tasks) {
    Plane<Real> plane(shape, shape.rows);
    Detrender detrender(images, method);
    const Buffer<Real> residuals(shape.pixels());
    while (const auto share = tasks.next()) {
      for (size_t image = shares.first(*share); image < shares.first(*share + 1); ++image) {
        tasks.poll();
        detrender.write(image, residuals.data());
        plane.read_rows({residuals.data(), type, 1, shape});
        for (size_t column = 0; column < half; ++column) {
          if (column % kLines == 0)
            plane.column_fft.forward(plane.column(column), plane.lines(),
                                     std::min(kLines, half - column));
          real_kernels<Real>().add_power(plane.lines() + column % kLines * pitch, shape.rows,
                                         &sums[*share][2 * column * shape.rows]);
        }
      }
    }
  });
  return sums;
}

}  // namespace

void detrend(View images, Detrending method, std::span<double> out, unsigned threads) {
  require_size(out, images.count * images.shape.pixels());
  const size_t pixels = images.shape.pixels();
  require(pixels > 0, "images must have pixels");
  for_blocks(images.count, ceil_div(1 << 18, pixels), threads, [&](size_t first, size_t length) {
    Detrender detrender(images, method);
    for (size_t image = first; image < first + length; ++image)
      detrender.write(image, out.data() + image * pixels);
  });
}

void mean_power(View images, Detrending method, std::span<double> out, unsigned threads) {
  require_size(out, images.shape.rows * images.shape.half_columns());
  const size_t rows = images.shape.rows, half = images.shape.half_columns();
  const size_t size = images.count * images.shape.pixels();
  require(size > 0, "images must have pixels");
  threads = worthwhile(threads, kNanosecondsPerPixel * static_cast<double>(size));
  const auto sums = images.type == PixelType::float32
                        ? power_by_share<float>(images, method, threads)
                        : power_by_share<double>(images, method, threads);
  for (size_t row = 0; row < rows; ++row)
    for (size_t column = 0; column < half; ++column) {
      double total = 0;
      const size_t real = 2 * (column * rows + row);
      for (const auto& sum : sums) total += sum[real] + sum[real + 1];
      if (!std::isfinite(total)) throw NonFinite();
      out[row * half + column] = total / (4.0 * static_cast<double>(images.count));
    }
}

}  // namespace dprime
