// One reading of a few images gives their moments, their sum and their traces.
#pragma once

#include "simd.hpp"

namespace dprime::DPRIME_LEVEL {

// binned = the sums of runs of `run` values, plus `level`. A short run is known to the compiler.
template <size_t Run>
DPRIME_INLINE void bin_line(const double* __restrict line, size_t run, size_t count, double level,
                            double* __restrict binned) {
  if constexpr (Run > 0)
    if (run != Run) return bin_line<Run / 2>(line, run, count, level, binned);
  for (size_t i = 0; i < count; ++i) {
    double sum = level;
    for (size_t part = 0; part < (Run ? Run : run); ++part)
      sum += line[i * (Run ? Run : run) + part];
    binned[i] = sum;
  }
}

// The sums are taken about each image's middle pixel, so that an offset costs the SD no accuracy.
// An image's own sums do not depend on the others, to the bit.
template <size_t Images, class In>
void survey_together(const In* pixels, const Shape shape, const Shape bin, double* lines,
                     double* moments, double* totals, double* binned) {
  using V = Vec<double>;
  constexpr size_t N = kLanes<double>;
  const size_t rows = shape.rows, columns = shape.columns, size = rows * columns;
  const size_t down = rows / bin.rows, across = columns / bin.columns;
  V pivots[Images], sums[Images] = {}, squares[Images] = {}, lane;
  for (size_t i = 0; i < N; ++i) lane[i] = static_cast<double>(i);
  for (size_t i = 0; i < Images; ++i) {
    pivots[i] = splat<V>(static_cast<double>(pixels[i * size + rows / 2 * columns + columns / 2]));
    totals[size] += pivots[i][0];
  }
  const In* upcoming = pixels + Images * size;
  for (size_t top = 0; top < rows; top += bin.rows) {
    const size_t end = lesser(top + bin.rows, rows) * columns;
    const auto add = [&](size_t column, size_t unused) __attribute__((always_inline)) {
      V line[Images] = {};
      for (size_t at = top * columns + column; at < end; at += columns, upcoming += N - unused) {
        V total = load<V>(totals + at);
        DPRIME_UNROLL
        for (size_t i = 0; i < Images; ++i) {
          __builtin_prefetch(upcoming + i * size, 0, 2);
          V value = load_as<double>(pixels + i * size + at) - pivots[i];
          if (unused) value = lane < static_cast<double>(unused) ? V{} : value;
          line[i] += value;
          total += value;
          accumulate(squares[i], value, value);
        }
        store(totals + at, total);
      }
      DPRIME_UNROLL
      for (size_t i = 0; i < Images; ++i) {
        sums[i] += line[i];
        store(lines + i * columns + column, line[i]);
      }
    };
    if (columns < N) {
      for (size_t i = 0; i < Images; ++i)
        for (size_t column = 0; column < columns; ++column) {
          double line = 0;
          for (size_t at = top * columns + column; at < end; at += columns) {
            const double value = pixels[i * size + at] - pivots[i][0];
            line += value;
            totals[at] += value;
            accumulate(squares[i], V{value}, V{value});
          }
          sums[i] += V{lines[i * columns + column] = line};
        }
    } else {
      // The vector that ends at the last pixel comes first, and its unused lanes are written over.
      if (columns % N) add(columns - N, N - columns % N);
      for (size_t column = 0; column + N <= columns; column += N) add(column, 0);
    }
    for (size_t i = 0; binned && top + bin.rows <= rows && i < Images; ++i)
      bin_line<8>(lines + i * columns, bin.columns, across,
                  pivots[i][0] * static_cast<double>(bin.rows * bin.columns),
                  binned + (i * down + top / bin.rows) * across);
  }
  for (size_t i = 0; i < Images; ++i) {
    const double count = static_cast<double>(size), offset = sum_lanes<double>(sums[i]) / count;
    moments[2 * i] = pivots[i][0] + offset;
    moments[2 * i + 1] = __builtin_sqrt(
        greater(0.0, __builtin_fma(-offset, offset, sum_lanes<double>(squares[i]) / count)));
  }
}

inline void survey(const Stack& images, const Shape& bin, double* lines, double* moments,
                   double* totals, double* binned) {
  const Shape shape = images.shape;
  const size_t size = shape.rows * shape.columns;
  const size_t bins = (shape.rows / bin.rows) * (shape.columns / bin.columns);
  with_type(images.type, [&]<class In>(In) {
    const In* pixels = static_cast<const In*>(images.data);
    if (images.count == kSurveyed)
      return survey_together<kSurveyed>(pixels, shape, bin, lines, moments, totals, binned);
    for (size_t i = 0; i < images.count; ++i)
      survey_together<1>(pixels + i * size, shape, bin, lines, moments + 2 * i, totals,
                         binned ? binned + i * bins : nullptr);
  });
}

inline void trace(const Binned& image, const Binned& first, const TracePlan& given) {
  const TracePlan plan = given;
  const size_t columns = image.pixels.shape.columns;
  for (size_t i = 0; i < plan.bins; ++i)
    plan.thumbnail[i] = static_cast<float>((image.bins[i] - first.bins[i]) * plan.scale);
  with_type(image.pixels.type, [&]<class In>(In) {
    const In* own = static_cast<const In*>(image.pixels.data);
    const In* other = static_cast<const In*>(first.pixels.data);
    const auto sample = [&](size_t every) __attribute__((always_inline)) {
      for (size_t row = 0; row < plan.rows; ++row) {
        const size_t start = plan.sampled_rows[row] * columns;
        float* out = plan.sample + row * plan.across;
        DPRIME_INDEPENDENT
        for (size_t i = 0; i < plan.across; ++i) {
          const size_t at = start + i * every;
          out[i] = static_cast<float>((static_cast<double>(own[at]) - other[at]) * plan.scale);
        }
      }
    };
    // The compiler vectorises a step that it knows.
    plan.every == 1 ? sample(1) : plan.every == 2 ? sample(2) : sample(plan.every);
    constexpr size_t N = kLanes<double>;
    const size_t width = plan.box.columns - 1;
    const auto step = [&](size_t at, auto read) __attribute__((always_inline)) {
      const auto of = [&](const In* pixels) {
        return (read(pixels + at + columns + 1) - read(pixels + at + columns)) -
               (read(pixels + at + 1) - read(pixels + at));
      };
      return (of(own) - of(other)) * plan.scale;
    };
    for (size_t row = 0; row + 1 < plan.box.rows; ++row) {
      const size_t start = plan.corner + row * columns;
      float* out = plan.steps + row * width;
      for (size_t i = 0; width < N && i < width; ++i)
        out[i] = static_cast<float>(step(start + i, [](const In* at) -> double { return *at; }));
      for (size_t i = 0; width >= N && i < width; i += N) {
        const size_t left = lesser(i, width - N);
        const auto wide = step(start + left, [](const In* at) { return load_as<double>(at); });
        store(out + left, __builtin_convertvector(wide, Vec<float, N>));
      }
    }
  });
}

}  // namespace dprime::DPRIME_LEVEL
