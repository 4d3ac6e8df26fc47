#include "dprime/correlate.hpp"

#include "correlate_blocks.hpp"
#include "gather.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

// Folding pays for rows of two of the widest vectors or more, and for several templates, as long as
// their quadrants stay in cache.
constexpr size_t kWidestVector = 16, kFewestFolded = 3, kMostFoldedWeights = 1 << 18;

// Only the templates and the images' shape and type decide, so that no batch changes a bit.
class Folding {
 public:
  Folding(PixelType images, const Stack& templates) {
    const Shape shape = templates.shape;
    const size_t size = templates.count * ceil_div(shape.rows, 2) *
                        round_up(ceil_div(shape.columns, 2), kWidestVector);
    if (images == PixelType::float64 || shape.columns < 2 * kWidestVector ||
        templates.count < kFewestFolded || size > kMostFoldedWeights)
      return;
    if (kernels().fold_templates(templates, packed_.reserve(size), sums_.reserve(templates.count)))
      bank = {packed_.data(), sums_.data(), templates.count};
  }

  std::optional<FoldedBank> bank;

 private:
  Buffer<float> packed_;
  Buffer<double> sums_;
};

}  // namespace

void correlate(View images, Stack templates, std::span<double> out, unsigned threads) {
  require_size(out, images.count * templates.count);
  correlate_blocks(images, templates, out.data(), threads, [](const Stack&) {});
}

void correlate_blocks(View images, Stack templates, double* out, unsigned threads,
                      const std::function<void(const Stack&)>& inspect) {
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
  const Folding folding(images.type, templates);
  for_blocks(images.count, step, threads, [&](size_t first, size_t length) {
    Buffer<char> scratch, gathered;
    const Stack block = gather(images, first, length, gathered);
    double* own = out + first * templates.count;
    if (folding.bank
            ? !kernels().correlate_folded(block, templates, *folding.bank, own)
            : !kernels().correlate(block, templates, scratch.reserve(kCorrelateScratchBytes), own))
      throw NonFinite();
    inspect(block);
  });
}

}  // namespace dprime
