// What it takes to correlate a template with every place of an image, by FFT.
#pragma once

#include "plane.hpp"

namespace dprime {

inline Shape places_of(Shape window, Shape image) {
  require(window.pixels() > 0 && window.rows <= image.rows && window.columns <= image.columns,
          "the template must fit in the images");
  return {image.rows - window.rows + 1, image.columns - window.columns + 1};
}

// A place that lies wholly inside does not wrap round, so the image's own size will do.
inline size_t grid_length(size_t length) {
  size_t rest = length;
  for (const size_t factor : {2, 3, 5})
    while (rest % factor == 0) rest /= factor;
  return rest == 1 ? length : fast_length(length);
}

inline Shape sliding_grid(Shape image) {
  return {grid_length(image.rows), grid_length(image.columns)};
}

template <class Real>
Stack padded(Stack image, Shape grid, Buffer<Real>& zeros) {
  with_type(image.type, [&]<class In>(In) {
    for (size_t row = 0; row < image.shape.rows; ++row)
      std::copy_n(static_cast<const In*>(image.at(row * image.shape.columns)), image.shape.columns,
                  &zeros[row * grid.columns]);
  });
  return {zeros.data(), pixel_type<Real>(), 1, grid};
}

// The conjugate of the template's transform, in the layout of a Plane's columns.
template <class Real>
Buffer<Real> gains_of(Stack weights, Shape grid) {
  const size_t pitch = line_pitch(grid.rows);
  Buffer<Real> zeros(grid.pixels()), gains(round_up(grid.half_columns(), kLines) * pitch);
  zeros.zero();
  Plane<Real> plane(grid, grid.rows);
  plane.read_rows(padded(weights, grid, zeros));
  for (size_t first = 0; first < grid.half_columns(); first += kLines)
    plane.column_fft.forward(plane.column(first), &gains[first * pitch]);
  const Real scale = Real(0.25 / static_cast<double>(grid.pixels()));
  for (size_t column = 0; column < grid.half_columns(); ++column)
    for (size_t i = 0; i < 2 * grid.rows; ++i) gains[column * pitch + i] *= i % 2 ? -scale : scale;
  return gains;
}

}  // namespace dprime
