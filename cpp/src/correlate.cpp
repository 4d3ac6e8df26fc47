#include "dprime/correlate.hpp"

#include "gather.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {

void correlate(View images, Stack templates, double* out, unsigned threads) {
  require(images.shape == templates.shape, "images and templates must have one shape");
  require(images.shape.pixels() > 0, "images must have pixels");
  require(templates.type == PixelType::float32 || templates.type == PixelType::float64,
          "templates must be float32 or float64");
  const double per_image = static_cast<double>(images.shape.pixels() * (templates.count + 4)) / 40;
  threads = worthwhile(threads, per_image * static_cast<double>(images.count));
  // Large blocks share the cost of packing the templates, but a block must end soon after Ctrl-C.
  double most = std::min<double>(2e8 / per_image, kImageBlock);
  // Images that must be gathered should still be in cache when they are used.
  if (!images.is_contiguous()) most = std::min(most, std::max(16.0, 1e5 / images.shape.pixels()));
  const size_t longest = std::max<size_t>(2, static_cast<size_t>(most));
  const size_t step = std::min(longest, round_up(ceil_div(images.count, threads), 2));
  for_blocks(images.count, step, threads, [&](size_t first, size_t length) {
    Buffer<char> scratch(kCorrelateScratchBytes), gathered;
    if (!kernels().correlate(gather(images, first, length, gathered), templates, scratch.data(),
                             out + first * templates.count))
      throw NonFinite();
  });
}

}  // namespace dprime
