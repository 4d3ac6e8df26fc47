// Sums in double precision, over an image or along rows.
#pragma once

#include "simd.hpp"

namespace dprime::DPRIME_LEVEL {

// line = the sum of `rows` rows about `pivot`. Returns the sum of their squares about it.
template <class In>
double add_rows(const In* pixels, size_t rows, size_t columns, double pivot, double* line) {
  using V = Vec<double>;
  constexpr size_t N = kLanes<double>, kParts = 4;
  V squares[kParts] = {};
  size_t column = 0;
  for (; column + kParts * N <= columns; column += kParts * N) {
    V sums[kParts] = {};
    for (size_t row = 0; row < rows; ++row) {
      const In* from = pixels + row * columns + column;
      __builtin_prefetch(from + 2 * rows * columns);
      DPRIME_UNROLL
      for (size_t part = 0; part < kParts; ++part) {
        const V value = load_as<double>(from + part * N) - pivot;
        sums[part] += value;
        squares[part] += value * value;
      }
    }
    DPRIME_UNROLL
    for (size_t part = 0; part < kParts; ++part) store(line + column + part * N, sums[part]);
  }
  double total = sum_lanes<double>(squares[0] + squares[1] + squares[2] + squares[3]);
  for (; column < columns; ++column) {
    line[column] = 0;
    for (size_t row = 0; row < rows; ++row) {
      const double value = pixels[row * columns + column] - pivot;
      line[column] += value;
      total += value * value;
    }
  }
  return total;
}

inline double sum_of(const double* values, size_t count) {
  Vec<double> sums{};
  size_t i = 0;
  for (; i + kLanes<double> <= count; i += kLanes<double>) sums += load<Vec<double>>(values + i);
  double sum = sum_lanes<double>(sums);
  for (; i < count; ++i) sum += values[i];
  return sum;
}

// The sums are taken about the middle pixel, so that an offset costs the SD no accuracy.
inline void summarise(const Stack& image, const Shape& bin, double* line, double* moments,
                      double* __restrict thumbnail) {
  const size_t rows = image.shape.rows, columns = image.shape.columns;
  const size_t across = columns / bin.columns, step = bin.columns;
  with_type(image.type, [&]<class In>(In) {
    const In* pixels = static_cast<const In*>(image.data);
    const double pivot = pixels[rows / 2 * columns + columns / 2];
    double sum = 0, squares = 0;
    for (size_t top = 0; top < rows; top += bin.rows) {
      squares +=
          add_rows(pixels + top * columns, lesser(bin.rows, rows - top), columns, pivot, line);
      sum += sum_of(line, columns);
      if (top + bin.rows > rows) break;
      for (size_t i = 0; i < across; ++i)
        thumbnail[i] = pivot * static_cast<double>(bin.rows * step);
      for (size_t part = 0; part < step; ++part)
        for (size_t i = 0; i < across; ++i) thumbnail[i] += line[i * step + part];
      thumbnail += across;
    }
    const double count = static_cast<double>(rows * columns), offset = sum / count;
    moments[0] = pivot + offset;
    moments[1] = __builtin_sqrt(greater(0.0, squares / count - offset * offset));
  });
}

// totals += the sum of the images, which are added in order.
inline void add_images(const Stack& images, double* totals) {
  using V = Vec<double>;
  constexpr size_t N = kLanes<double>, kParts = 4;
  const size_t size = images.shape.pixels(), count = images.count;
  with_type(images.type, [&]<class In>(In) {
    const In* pixels = static_cast<const In*>(images.data);
    size_t at = 0;
    for (; at + kParts * N <= size; at += kParts * N) {
      V sums[kParts] = {};
      for (size_t image = 0; image < count; ++image) {
        // These images are in cache, so memory is free to bring the next ones.
        const In* next = pixels + count * (size + at) + image * kParts * N;
        for (size_t i = 0; i < kParts * N; i += 64 / sizeof(In)) __builtin_prefetch(next + i, 0, 2);
        DPRIME_UNROLL
        for (size_t part = 0; part < kParts; ++part)
          sums[part] += load_as<double>(pixels + image * size + at + part * N);
      }
      DPRIME_UNROLL
      for (size_t part = 0; part < kParts; ++part)
        store(totals + at + part * N, load<V>(totals + at + part * N) + sums[part]);
    }
    for (; at < size; ++at)
      for (size_t image = 0; image < count; ++image) totals[at] += pixels[image * size + at];
  });
}

// For one tile of maps[scan][channel][place], adds each channel's sum over the scans, and then the
// sum of each product in the lower triangle.
template <class Real>
void add_moments(const Real* maps, size_t scans, size_t channels, size_t pitch, double* sums) {
  using V = Vec<Real>;
  const auto add = [&](auto term) __attribute__((always_inline)) {
    for (size_t place = 0; place < kMapTile; place += kLanes<Real>) {
      V sum{};
      for (size_t scan = 0; scan < scans; ++scan)
        sum += term(maps + scan * channels * pitch + place);
      for (size_t lane = 0; lane < kLanes<Real>; ++lane) sums[place + lane] += sum[lane];
    }
    sums += kMapTile;
  };
  for (size_t i = 0; i < channels; ++i)
    add([&](const Real* own) { return load<V>(own + i * pitch); });
  for (size_t i = 0; i < channels; ++i)
    for (size_t j = 0; j <= i; ++j)
      add([&](const Real* own) { return load<V>(own + i * pitch) * load<V>(own + j * pitch); });
}

template <size_t Count>
DPRIME_INLINE void products_with(const double* row, const double* others, size_t length,
                                 double* out) {
  using V = Vec<double>;
  V sums[Count] = {};
  size_t i = 0;
  for (; i + kLanes<double> <= length; i += kLanes<double>) {
    DPRIME_UNROLL
    for (size_t k = 0; k < Count; ++k)
      sums[k] += load<V>(row + i) * load<V>(others + k * length + i);
  }
  DPRIME_UNROLL
  for (size_t k = 0; k < Count; ++k) {
    double sum = sum_lanes<double>(sums[k]);
    for (size_t rest = i; rest < length; ++rest) sum += row[rest] * others[k * length + rest];
    out[k] = sum;
  }
}

// The dot products of a row with each of the `count` rows that follow it.
inline void products_with_next(const double* row, size_t length, size_t count, double* out) {
  size_t k = 0;
  for (; k + 4 <= count; k += 4) products_with<4>(row, row + (k + 1) * length, length, out + k);
  for (; k < count; ++k) products_with<1>(row, row + (k + 1) * length, length, out + k);
}

}  // namespace dprime::DPRIME_LEVEL
