#include "dprime/summaries.hpp"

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

// One thread's pass over one image after another.
class Summariser {
 public:
  explicit Summariser(const View& images)
      : images_(images),
        thumbnail_(thumbnail_shape(images.shape).pixels()),
        line_(images.shape.columns) {}

  // Writes the mean and the SD, and returns the thumbnail.
  const std::vector<double>& read(size_t index, double* moments) {
    kernels().summarise(gather(images_, index, 1, scratch_), bin_of(images_.shape), line_.data(),
                        moments, thumbnail_.data());
    return thumbnail_;
  }

 private:
  const View images_;
  std::vector<double> thumbnail_, line_;
  Buffer<char> scratch_;
};

}  // namespace

Shape thumbnail_shape(Shape image) {
  require(image.pixels() > 0, "images must have pixels");
  return {image.rows / bin_of(image).rows, image.columns / bin_of(image).columns};
}

void summarise(View images, double scale, std::span<double> moments, std::span<float> thumbnails,
               unsigned threads) {
  require_size(moments, 2 * images.count);
  require_size(thumbnails, images.count * thumbnail_shape(images.shape).pixels());
  if (images.count == 0) return;
  const std::vector<double> reference = Summariser(images).read(0, moments.data());
  const size_t pixels = images.shape.pixels(), size = reference.size();
  threads = worthwhile(threads, 0.3 * static_cast<double>(images.count * pixels));
  for_blocks(images.count, ceil_div(1 << 20, pixels), threads, [&](size_t first, size_t length) {
    Summariser summariser(images);
    for (size_t image = first; image < first + length; ++image) {
      const double* own = summariser.read(image, moments.data() + 2 * image).data();
      for (size_t i = 0; i < size; ++i)
        thumbnails[image * size + i] = static_cast<float>((own[i] - reference[i]) * scale);
    }
  });
}

void lagged_products(const double* rows, Shape shape, size_t lags, std::span<double> out) {
  require_size(out, shape.rows * lags);
  std::fill_n(out.data(), shape.rows * lags, 0);
  for (size_t row = 0; row + 1 < shape.rows; ++row)
    kernels().products_with_next(rows + row * shape.columns, shape.columns,
                                 std::min(lags, shape.rows - 1 - row), out.data() + row * lags);
}

}  // namespace dprime
