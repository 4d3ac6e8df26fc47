// Sums in double precision, over an image or along rows.
#pragma once

#include "simd.hpp"

namespace dprime::DPRIME_LEVEL {

inline double sum_of(const double* values, size_t count) {
  Vec<double> sums{};
  size_t i = 0;
  for (; i + kLanes<double> <= count; i += kLanes<double>) sums += load<Vec<double>>(values + i);
  double sum = sum_lanes<double>(sums);
  for (; i < count; ++i) sum += values[i];
  return sum;
}

// totals += the sum of the images, which are added in order.
inline void add_images(const Stack& images, double* totals) {
  using V = Vec<double>;
  constexpr size_t N = kLanes<double>, kParts = 4;
  const size_t size = images.shape.rows * images.shape.columns, count = images.count;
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

// Adds each pixel's deviations from its origin to `sums`, and their squares to `squares`.
inline void add_deviations(const Stack& images, const double* origins, double* sums,
                           double* squares) {
  using V = Vec<double>;
  constexpr size_t N = kLanes<double>;
  const size_t size = images.shape.rows * images.shape.columns, count = images.count;
  with_type(images.type, [&]<class In>(In) {
    const In* pixels = static_cast<const In*>(images.data);
    size_t at = 0;
    for (; at + N <= size; at += N) {
      V sum = load<V>(sums + at), square = load<V>(squares + at);
      for (size_t image = 0; image < count; ++image) {
        __builtin_prefetch(pixels + (count + image) * size + at, 0, 2);
        const V value = load_as<double>(pixels + image * size + at) - load<V>(origins + at);
        sum += value;
        square += value * value;
      }
      store(sums + at, sum);
      store(squares + at, square);
    }
    for (; at < size; ++at)
      for (size_t image = 0; image < count; ++image) {
        const double value = pixels[image * size + at] - origins[at];
        sums[at] += value;
        squares[at] += value * value;
      }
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

// The dot products of a row with each of the `Count` rows from `others` on.
template <size_t Count, class Real>
DPRIME_INLINE void products_with(const Real* row, const Real* others, size_t length, double* out) {
  using V = Vec<Real>;
  V parts[Count] = {};
  double products[Count] = {};
  size_t i = 0;
  for (; i + kLanes<Real> <= length; i += kLanes<Real>) {
    DPRIME_UNROLL
    for (size_t k = 0; k < Count; ++k)
      accumulate(parts[k], load<V>(row + i), load<V>(others + k * length + i));
  }
  if (i > 0) add_lane_sums<Real, Count>(parts, products);
  for (; i < length; ++i) {
    DPRIME_UNROLL
    for (size_t k = 0; k < Count; ++k) products[k] += row[i] * others[k * length + i];
  }
  __builtin_memcpy(out, products, sizeof products);
}

template <size_t Count, class Real>
DPRIME_INLINE void add_products(const Real* row, const Real* others, size_t length, double* sums,
                                double* squares) {
  double products[Count];
  products_with<Count>(row, others, length, products);
  for (size_t k = 0; k < Count; ++k) {
    sums[k] += products[k];
    squares[k] += products[k] * products[k];
  }
}

// Each group of lags goes through all the rows in turn, so that those which it needs stay in cache.
template <class Real>
void add_lagged_products(const Real* table, Shape shape, size_t lags, double* sums,
                         double* squares) {
  constexpr size_t kTogether = 8;
  const size_t length = shape.columns;
  for (size_t first = 0; first < lags; first += kTogether)
    for (size_t row = 0; row + first < shape.rows; ++row) {
      const Real* own = table + row * length;
      const size_t end = lesser(lesser(first + kTogether, lags), shape.rows - row);
      if (end == first + kTogether)
        add_products<kTogether>(own, own + first * length, length, sums + first, squares + first);
      else
        for (size_t lag = first; lag < end; ++lag)
          add_products<1>(own, own + lag * length, length, sums + lag, squares + lag);
    }
}

}  // namespace dprime::DPRIME_LEVEL
