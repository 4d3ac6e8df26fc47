#pragma once

#include "buffer.hpp"

namespace dprime {

// Some of a view's images as a stack: in place if they are contiguous, and else in `scratch`.
inline Stack gather(const View& view, size_t first, size_t count, Buffer<char>& scratch) {
  const auto along = [&](size_t axis, size_t steps) {
    return view.strides[axis] * static_cast<std::ptrdiff_t>(steps);
  };
  const char* start = static_cast<const char*>(view.data) + along(0, first);
  const size_t rows = view.shape.rows, columns = view.shape.columns;
  if (view.is_contiguous()) return {start, view.type, count, view.shape};
  char* out = scratch.reserve(count * rows * columns * size_of(view.type));
  with_type(view.type, [&]<class Pixel>(Pixel) {
    for (size_t line = 0; line < count * rows; ++line) {
      const char* from = start + along(0, line / rows) + along(1, line % rows);
      char* to = out + line * columns * sizeof(Pixel);
      if (view.strides[2] == sizeof(Pixel))
        std::memcpy(to, from, columns * sizeof(Pixel));
      else
        for (size_t column = 0; column < columns; ++column)
          std::memcpy(to + column * sizeof(Pixel), from + along(2, column), sizeof(Pixel));
    }
  });
  return {out, view.type, count, view.shape};
}

}  // namespace dprime
