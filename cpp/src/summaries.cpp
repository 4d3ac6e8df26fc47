#include "dprime/summaries.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "gather.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

Shape bin_of(Shape image) {
  return {ceil_div(image.rows, kThumbnailSide), ceil_div(image.columns, kThumbnailSide)};
}

constexpr size_t kCachedPixels = 1 << 16;  // of the images that are added up together

}  // namespace

Shape thumbnail_shape(Shape image) {
  require(image.pixels() > 0, "images must have pixels");
  return {image.rows / bin_of(image).rows, image.columns / bin_of(image).columns};
}

void summarise(View images, double scale, std::span<double> moments, std::span<float> thumbnails,
               std::span<double> mean, unsigned threads) {
  require_size(moments, 2 * images.count);
  require_size(thumbnails, images.count * thumbnail_shape(images.shape).pixels());
  require_size(mean, images.shape.pixels());
  std::ranges::fill(mean, NAN);
  if (images.count == 0) return;
  const Shape bin = bin_of(images.shape);
  const size_t pixels = mean.size(), size = thumbnails.size() / images.count;
  const size_t step = ceil_div(kCachedPixels, pixels);
  const Shares shares{images.count};
  Buffer<double> totals(shares.count * pixels);
  totals.zero();
  threads = worthwhile(threads, 0.3 * static_cast<double>(images.count * pixels));
  run_workers(shares.count, threads, [&](Tasks& tasks) {
    Buffer<char> scratch;
    std::vector<double> line(images.shape.columns), reference(size), own(size);
    double unused[2];
    kernels().summarise(gather(images, 0, 1, scratch), bin, line.data(), unused, reference.data());
    while (const auto share = tasks.next()) {
      const size_t end = shares.first(*share + 1);
      for (size_t first = shares.first(*share); first < end; first += step) {
        tasks.poll();
        const Stack block = gather(images, first, std::min(step, end - first), scratch);
        for (size_t image = first; image < first + block.count; ++image) {
          kernels().summarise(block.slice(image - first, 1), bin, line.data(), &moments[2 * image],
                              own.data());
          for (size_t i = 0; i < size; ++i)
            thumbnails[image * size + i] = static_cast<float>((own[i] - reference[i]) * scale);
        }
        kernels().add_images(block, &totals[*share * pixels]);
      }
    }
  });
  std::ranges::fill(mean, 0);
  for (size_t share = 0; share < shares.count; ++share)
    for (size_t i = 0; i < pixels; ++i) mean[i] += totals[share * pixels + i];
  for (double& each : mean) each /= static_cast<double>(images.count);
}

void lagged_products(const double* rows, Shape shape, size_t lags, std::span<double> out) {
  require_size(out, shape.rows * lags);
  std::fill_n(out.data(), shape.rows * lags, 0);
  for (size_t row = 0; row + 1 < shape.rows; ++row)
    kernels().products_with_next(rows + row * shape.columns, shape.columns,
                                 std::min(lags, shape.rows - 1 - row), out.data() + row * lags);
}

}  // namespace dprime
