#pragma once

#include "buffer.hpp"

namespace dprime {

inline const char* pixel_at(const View& view, size_t image, size_t row, size_t column) {
  const auto along = [&](size_t axis, size_t steps) {
    return view.strides[axis] * static_cast<std::ptrdiff_t>(steps);
  };
  return static_cast<const char*>(view.data) + along(0, image) + along(1, row) + along(2, column);
}

inline void copy_images(const View view, char* out) {
  const size_t columns = view.shape.columns;
  with_type(view.type, [&]<class Pixel>(Pixel) {
    for (size_t image = 0; image < view.count; ++image)
      for (size_t row = 0; row < view.shape.rows; ++row, out += columns * sizeof(Pixel))
        if (view.strides[2] == sizeof(Pixel))
          std::memcpy(out, pixel_at(view, image, row, 0), columns * sizeof(Pixel));
        else
          for (size_t i = 0; i < columns; ++i)
            std::memcpy(out + i * sizeof(Pixel), pixel_at(view, image, row, i), sizeof(Pixel));
  });
}

// Some of a view's images as a stack: in place if they are contiguous, and else in `scratch`.
inline Stack gather(const View& view, size_t first, size_t count, Buffer<char>& scratch) {
  const char* start = pixel_at(view, first, 0, 0);
  if (view.is_contiguous()) return {start, view.type, count, view.shape};
  char* out = scratch.reserve(count * view.shape.pixels() * size_of(view.type));
  copy_images({start, view.type, count, view.shape, view.strides}, out);
  return {out, view.type, count, view.shape};
}

}  // namespace dprime
