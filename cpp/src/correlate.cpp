#include "dprime/correlate.hpp"

#include "buffer.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {

void correlate(Stack images, Stack templates, double* out, unsigned threads) {
  require(images.shape == templates.shape, "images and templates must have one shape");
  require(images.shape.pixels() > 0, "images must have pixels");
  require(templates.type == PixelType::float32 || templates.type == PixelType::float64,
          "templates must be float32 or float64");
  const double per_image = static_cast<double>(images.shape.pixels() * (templates.count + 4)) / 40;
  threads = worthwhile(threads, per_image * static_cast<double>(images.count));
  // Large blocks share the cost of packing the templates, but a block must end soon after Ctrl-C.
  const size_t longest = static_cast<size_t>(std::clamp(2e8 / per_image, 2.0, 1.0 * kImageBlock));
  const size_t step = std::min(longest, round_up(ceil_div(images.count, threads), 2));
  for_blocks(images.count, step, threads, [&](size_t first, size_t length) {
    const Buffer<char> scratch(kCorrelateScratchBytes);
    if (!kernels().correlate(images.slice(first, length), templates, scratch.data(),
                             out + first * templates.count))
      throw NonFinite();
  });
}

}  // namespace dprime
