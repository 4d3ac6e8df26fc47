// Moves between real rows, complex lines that carry two rows each, and half-spectrum columns.
#pragma once

#include "../fft.hpp"
#include "simd.hpp"

namespace dprime::DPRIME_LEVEL {

// Line j = row 2j + i row 2j+1. Lines past the last row are zero.
template <class Real>
void pair_rows(const void* rows, PixelType type, size_t count, size_t length, Real* lines,
               size_t pitch) {
  with_type(type, [&]<class In>(In) {
    for (size_t row = 0; row < 2 * kLines; row += 2) {
      Real* __restrict line = lines + row / 2 * pitch;
      if (row + 1 >= count) __builtin_memset(line, 0, 2 * length * sizeof(Real));
      if (row >= count) continue;
      const In* in = static_cast<const In*>(rows) + row * length;
      // The next block's rows arrive while this one is transformed.
      for (size_t i = 0; i < 2 * length; i += 64 / sizeof(In))
        __builtin_prefetch(in + 2 * kLines * length + i, 0, 2);
      if (row + 1 == count)
        for (size_t i = 0; i < length; ++i) line[2 * i] = static_cast<Real>(in[i]);
      else
        for (size_t i = 0; i < length; ++i) {
          line[2 * i] = static_cast<Real>(in[i]);
          line[2 * i + 1] = static_cast<Real>(in[length + i]);
        }
    }
  });
}

template <class Real>
bool unpair_rows(const Real* lines, size_t pitch, size_t count, size_t length, Real* rows) {
  bool finite = true;
  for (size_t row = 0; row < count; row += 2) {
    const Real* __restrict line = lines + row / 2 * pitch;
    Real* __restrict first = rows + row * length;
    finite &= all_finite(line, 2 * length);
    if (row + 1 == count) {
      for (size_t i = 0; i < length; ++i) first[i] = line[2 * i];
    } else {
      Real* __restrict second = first + length;
      for (size_t i = 0; i < length; ++i) {
        first[i] = line[2 * i];
        second[i] = line[2 * i + 1];
      }
    }
  }
  return finite;
}

// With Z the transform of a + ib: 2A(k) = Z(k) + Z*(-k) and 2B(k) = -i (Z(k) - Z*(-k)).
template <class Real>
void lines_to_columns(const Real* lines, size_t pitch, size_t length, Real* columns,
                      size_t column_pitch) {
  using Pair = Vec<Real, 2>;
  using Quad = Vec<Real, 4>;
  for (size_t k = 0; k <= length / 2; ++k) {
    const Real* ahead = lines + 2 * k;
    const Real* behind = lines + 2 * (k ? length - k : 0);
    DPRIME_UNROLL
    for (size_t line = 0; line < kLines; ++line) {
      const Pair z = load<Pair>(ahead + line * pitch), w = load<Pair>(behind + line * pitch);
      store(columns + k * column_pitch + 4 * line,
            __builtin_shufflevector(z, z, 0, 1, 1, 0) * Quad{1, 1, 1, -1} +
                __builtin_shufflevector(w, w, 0, 1, 1, 0) * Quad{1, -1, 1, 1});
    }
  }
}

// Z(k) = A + iB and Z(-k) = A* + iB*. Like irfft, it ignores what is imaginary at 0 and Nyquist.
template <class Real>
void columns_to_lines(const Real* columns, size_t column_pitch, size_t length, Real* lines,
                      size_t pitch) {
  using Quad = Vec<Real, 4>;
  for (size_t k = 0; k <= length / 2; ++k) {
    const Real* column = columns + k * column_pitch;
    if (k == 0 || 2 * k == length) {
      for (size_t line = 0; line < kLines; ++line)
        store(lines + line * pitch + 2 * k, Vec<Real, 2>{column[4 * line], column[4 * line + 2]});
      continue;
    }
    if (k + 8 <= length / 2)
      for (size_t i = 0; i < 4 * kLines; i += 64 / sizeof(Real))
        __builtin_prefetch(column + 8 * column_pitch + i);
    DPRIME_UNROLL
    for (size_t line = 0; line < kLines; ++line) {
      const Quad v = load<Quad>(column + 4 * line);
      const Quad z = __builtin_shufflevector(v, v, 0, 2, 0, 2) +
                     __builtin_shufflevector(v, v, 3, 1, 3, 1) * Quad{-1, 1, 1, -1};
      store(lines + line * pitch + 2 * k, __builtin_shufflevector(z, z, 0, 1));
      store(lines + line * pitch + 2 * (length - k), __builtin_shufflevector(z, z, 2, 3));
    }
  }
}

// In both products, `out` may be `line`.
template <class Real>
void multiply_real(const Real* line, const Real* gains, size_t length, Real* out) {
  DPRIME_INDEPENDENT
  for (size_t i = 0; i < length; ++i) {
    out[2 * i] = line[2 * i] * gains[i];
    out[2 * i + 1] = line[2 * i + 1] * gains[i];
  }
}

template <class Real>
void multiply_complex(const Real* line, const Real* gains, size_t length, Real* out) {
  DPRIME_INDEPENDENT
  for (size_t i = 0; i < length; ++i) {
    const Real re = line[2 * i], im = line[2 * i + 1], a = gains[2 * i], b = gains[2 * i + 1];
    out[2 * i] = re * a - im * b;
    out[2 * i + 1] = im * a + re * b;
  }
}

}  // namespace dprime::DPRIME_LEVEL
