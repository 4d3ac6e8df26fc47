#include "dprime/fourier.hpp"

#include "parallel.hpp"
#include "plane.hpp"

namespace dprime {
namespace {

constexpr double kNanosecondsPerPixel = 4;

// The gains in the layout of a Plane's columns, with the transforms' scale folded in.
template <class Real>
Buffer<Real> gains_by_column(Transfer<Real> transfer, Shape shape) {
  const size_t half = shape.half_columns(), pitch = line_pitch(shape.rows);
  const size_t parts = transfer.is_complex ? 2 : 1;
  const Real scale = Real(0.5 / static_cast<double>(shape.pixels()));
  Buffer<Real> gains(half * pitch / 2 * parts);
  for (size_t top = 0; top < shape.rows; top += 16)
    for (size_t column = 0; column < half; ++column)
      for (size_t row = top; row < std::min(top + 16, shape.rows); ++row) {
        const Real* from = transfer.gains + (row * half + column) * parts;
        Real* to = &gains[(column * pitch / 2 + row) * parts];
        to[0] = from[0] * scale;
        if (transfer.is_complex) to[1] = from[1] * scale;
      }
  return gains;
}

}  // namespace

template <class Real>
void filter_images(Stack images, Transfer<Real> transfer, std::span<Real> out, unsigned threads) {
  require_size(out, images.size());
  const Shape shape = images.shape;
  require(shape.pixels() > 0, "images must have pixels");
  const Buffer<Real> gains = gains_by_column(transfer, shape);
  threads = worthwhile(threads, kNanosecondsPerPixel * static_cast<double>(images.size()));
  run_workers(images.count, threads, [&](Tasks& tasks) {
    Plane<Real> plane(shape, shape.rows);
    while (const auto image = tasks.next()) {
      plane.read_rows(images.slice(*image, 1));
      plane.filter_columns(gains.data(), transfer.is_complex);
      plane.write_rows(shape, out.data() + *image * shape.pixels());
    }
  });
}

template void filter_images(Stack, Transfer<float>, std::span<float>, unsigned);
template void filter_images(Stack, Transfer<double>, std::span<double>, unsigned);

void autocovariance(const double* power, Shape grid, Shape crop, std::span<double> out) {
  require_size(out, crop.pixels());
  require(crop.pixels() > 0 && crop.rows <= grid.rows && crop.columns <= grid.columns,
          "the lags must lie within the grid");
  const size_t half = grid.half_columns(), pitch = line_pitch(grid.rows);
  const double scale = 1 / static_cast<double>(grid.pixels());
  Plane<double> plane(grid, crop.rows);
  for (size_t first = 0; first < half; first += kLines) {
    for (size_t row = 0; row < grid.rows; ++row)
      for (size_t line = 0; line < std::min(kLines, half - first); ++line)
        plane.lines()[line * pitch + 2 * row] = power[row * half + first + line] * scale;
    plane.store_inverse_columns(first, crop.rows);
  }
  plane.write_rows(crop, out.data());
}

}  // namespace dprime
