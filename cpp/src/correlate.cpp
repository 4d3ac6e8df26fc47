#include "dprime/correlate.hpp"

#include "bank.hpp"
#include "gather.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

// Folding pays for rows of two of the widest vectors or more, and for several templates, as long as
// their quadrants stay in cache.
constexpr size_t kWidestVector = 16, kFewestFolded = 3, kMostFoldedWeights = 1 << 18;

}  // namespace

// Only the templates and the images' shape and type decide, so that no batch changes a bit.
Bank::Bank(PixelType type, Shape shape, Stack templates) : templates_(templates) {
  require(shape == templates.shape, "images and templates must have one shape");
  require(shape.pixels() > 0, "images must have pixels");
  require(templates.type == PixelType::float32 || templates.type == PixelType::float64,
          "templates must be float32 or float64");
  const size_t size = templates.count * ceil_div(shape.rows, 2) *
                      round_up(ceil_div(shape.columns, 2), kWidestVector);
  if (type == PixelType::float64 || shape.columns < 2 * kWidestVector ||
      templates.count < kFewestFolded || size > kMostFoldedWeights)
    return;
  if (kernels().fold_templates(templates, packed_.reserve(size), sums_.reserve(templates.count)))
    folded_ = {packed_.data(), sums_.data(), templates.count};
}

void Bank::correlate(const Stack& block, Buffer<char>& scratch, double* out) const {
  if (folded_
          ? !kernels().correlate_folded(block, templates_, *folded_, out)
          : !kernels().correlate(block, templates_, scratch.reserve(kCorrelateScratchBytes), out))
    throw NonFinite();
}

void correlate(View images, Stack templates, std::span<double> out, unsigned threads) {
  require_size(out, images.count * templates.count);
  correlate_blocks(images, templates, out.data(), threads, [](const Stack&) {});
}

void correlate_blocks(View images, Stack templates, double* out, unsigned threads,
                      const std::function<void(const Stack&)>& inspect) {
  const Bank bank(images.type, images.shape, templates);
  const double per_image = static_cast<double>(images.shape.pixels() * (templates.count + 4)) / 40;
  threads = worthwhile(threads, per_image * static_cast<double>(images.count));
  // Large blocks share the cost of packing the templates, but a block must end soon after Ctrl-C.
  double most = std::min<double>(2e8 / per_image, kImageBlock);
  // Images that must be gathered should still be in cache when they are used.
  if (!images.is_contiguous()) most = std::min(most, std::max(16.0, 1e5 / images.shape.pixels()));
  const size_t longest = std::max<size_t>(2, static_cast<size_t>(most));
  const size_t step = std::min(longest, round_up(ceil_div(images.count, threads), 2));
  for_blocks(images.count, step, threads, [&](size_t first, size_t length) {
    Buffer<char> scratch, gathered;
    const Stack block = gather(images, first, length, gathered);
    bank.correlate(block, scratch, out + first * templates.count);
    inspect(block);
  });
}

}  // namespace dprime
