#include "dprime/regions.hpp"

#include <algorithm>

#include "gather.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

constexpr size_t kCachedPixels = 1 << 15;

// Calls change(pixels) on each image as doubles, and keeps what it leaves.
template <class Out, class Change>
void change_each(View images, std::span<Out> out, unsigned threads, Change change) {
  const size_t pixels = images.shape.pixels();
  require(pixels > 0, "images must have pixels");
  require_size(out, images.count * pixels);
  const size_t step = ceil_div(kCachedPixels, pixels);
  threads = worthwhile(threads, 0.5 * static_cast<double>(out.size()));
  for_blocks(images.count, step, threads, [&](size_t first, size_t count) {
    constexpr bool in_place = std::is_same_v<Out, double>;
    Buffer<char> scratch;
    Buffer<double> wide(in_place ? 0 : count * pixels);
    double* values = wide.data();
    if constexpr (in_place) values = &out[first * pixels];
    const Stack block = gather(images, first, count, scratch);
    if (!kernels().widen(block.data, block.type, block.size(), values)) throw NonFinite();
    for (size_t image = 0; image < count; ++image) change(values + image * pixels);
    if (!in_place) kernels().narrow(values, block.size(), pixel_type<Out>(), &out[first * pixels]);
  });
}

template <class Out>
void insert_as(View images, std::span<const double> signal, std::span<Out> out, unsigned threads) {
  require_size(signal, images.shape.pixels());
  change_each(images, out, threads, [&](double* pixels) {
    kernels().add_images({signal.data(), PixelType::float64, 1, images.shape}, pixels);
  });
}

}  // namespace

void cut_regions(View images, std::span<const Corner> corners, Shape size,
                 std::span<std::byte> out) {
  require(size.rows <= images.shape.rows && size.columns <= images.shape.columns,
          "a region must fit in the images");
  const size_t bytes = size.pixels() * size_of(images.type);
  require_size(out, corners.size() * bytes);
  for (size_t i = 0; i < corners.size(); ++i) {
    const auto [image, row, column] = corners[i];
    require(image < images.count && row <= images.shape.rows - size.rows &&
                column <= images.shape.columns - size.columns,
            "a region must lie in its image");
    copy_images({pixel_at(images, image, row, column), images.type, 1, size, images.strides},
                reinterpret_cast<char*>(out.data()) + i * bytes);
  }
}

void insert_signal(View images, std::span<const double> signal, std::span<double> out,
                   unsigned threads) {
  insert_as(images, signal, out, threads);
}

void insert_signal(View images, std::span<const double> signal, std::span<float> out,
                   unsigned threads) {
  insert_as(images, signal, out, threads);
}

void remove_level(View images, std::span<const std::uint8_t> inside, std::span<double> out,
                  unsigned threads) {
  const size_t size = images.shape.pixels();
  if (!inside.empty()) require_size(inside, size);
  const auto count = static_cast<double>(size - std::ranges::count(inside, 0));
  require(count > 0, "the mask must leave some pixels");
  change_each(images, out, threads, [&](double* pixels) {
    const auto mask = [&] {
      for (size_t i = 0; i < inside.size(); ++i) pixels[i] = inside[i] ? pixels[i] : 0;
    };
    mask();
    const double level = kernels().sum_of(pixels, size) / count;
    for (size_t i = 0; i < size; ++i) pixels[i] -= level;
    mask();
  });
}

}  // namespace dprime
