// A polynomial fit to one image, which is separable in its rows and columns.
#pragma once

#include "sums.hpp"

namespace dprime::DPRIME_LEVEL {

// lines[i] = the sum over rows of down[i][row] x that row, for `Vectors` of columns.
template <size_t Vectors, class In>
DPRIME_INLINE void project_rows(const In* pixels, size_t rows, size_t columns, const double* down,
                                double* lines) {
  constexpr size_t N = kLanes<double>;
  Vec<double> sums[3][Vectors] = {};
  for (size_t row = 0; row < rows; ++row) {
    __builtin_prefetch(pixels + (rows + row) * columns, 0, 2);
    DPRIME_UNROLL
    for (size_t i = 0; i < 3 * Vectors; ++i)
      sums[i % 3][i / 3] +=
          down[i % 3 * rows + row] * load_as<double>(pixels + row * columns + i / 3 * N);
  }
  DPRIME_UNROLL
  for (size_t i = 0; i < 3 * Vectors; ++i)
    store(lines + i % 3 * columns + i / 3 * N, sums[i % 3][i / 3]);
}

// The trend is the sum over i of down[i] x lines[i].
template <class In>
void fit_lines(const In* pixels, size_t rows, size_t columns, const Detrending& method,
               double* lines) {
  constexpr size_t N = kLanes<double>;
  size_t first = 0;
  for (; first + 2 * N <= columns; first += 2 * N)
    project_rows<2>(pixels + first, rows, columns, method.down, lines + first);
  for (size_t row = 0; first < columns && row < rows; ++row)
    for (size_t i = 0; i < 3; ++i)
      for (size_t column = first; column < columns; ++column)
        lines[i * columns + column] += method.down[i * rows + row] * pixels[row * columns + column];
  for (size_t i = 0; i < 3; ++i) {
    double *line = lines + i * columns, weights[3] = {};
    for (size_t j = 0; i + j <= method.degree; ++j)
      products_with<1>(line, method.across + j * columns, columns, weights + j);
    for (size_t column = 0; column < columns; ++column) {
      line[column] = 0;
      for (size_t j = 0; j < 3; ++j)
        line[column] += weights[j] * method.across[j * columns + column];
    }
  }
}

// `lines` has room for three rows, and a row fills a vector.
template <class Real>
void detrend(const Stack& image, const Detrending& method, double* lines, Real* out) {
  constexpr size_t N = kLanes<double>;
  const size_t rows = image.shape.rows, columns = image.shape.columns;
  const double *down = method.down, *tapers = method.across + 3 * columns, *mean = method.mean;
  with_type(image.type, [=]<class In>(In) {
    const In* pixels = static_cast<const In*>(image.data);
    __builtin_memset(lines, 0, 3 * columns * sizeof(double));
    if (!mean) fit_lines(pixels, rows, columns, method, lines);
    using V = Vec<double>;
    for (size_t row = 0; row < rows; ++row) {
      const V level = splat<V>(down[row]), slope = splat<V>(down[rows + row]);
      const V bend = splat<V>(down[2 * rows + row]), taper = splat<V>(down[3 * rows + row]);
      const auto write = [=](size_t column) __attribute__((always_inline)) {
        const size_t at = row * columns + column;
        V value = load_as<double>(pixels + at);
        if (mean) {
          value -= load<V>(mean + at);
        } else {
          value -= level * load<V>(lines + column);
          value -= slope * load<V>(lines + columns + column);
          value -= bend * load<V>(lines + 2 * columns + column);
        }
        store(out + at,
              __builtin_convertvector(value * taper * load<V>(tapers + column), Vec<Real, N>));
      };
      for (size_t column = 0; column + N <= columns; column += N) write(column);
      if (columns % N) write(columns - N);
    }
  });
}

// Adds the squares of the real and imaginary parts, which stay apart.
template <class Real>
void add_power(const Real* __restrict values, size_t count, double* __restrict sums) {
  for (size_t i = 0; i < 2 * count; ++i) sums[i] += static_cast<double>(values[i]) * values[i];
}

}  // namespace dprime::DPRIME_LEVEL
