// A block of thumbnails lies across the vector lanes, so every step is the same for all of them.
// Thumbnails are so small that their transforms are fastest as products of matrices.
#pragma once

#include "simd.hpp"

namespace dprime::DPRIME_LEVEL {

using Lanes = Vec<float>;
constexpr size_t kBlock = kLanes<float>;
constexpr float kTiny = 1e-20f;

template <size_t... Lane>
DPRIME_INLINE void transpose_block(Lanes* rows, std::index_sequence<Lane...>) {
  DPRIME_UNROLL
  for (size_t round = 1; round < kBlock; round *= 2) {
    Lanes mixed[kBlock];
    DPRIME_UNROLL
    for (size_t i = 0; i < kBlock / 2; ++i) {
      const Lanes a = rows[i], b = rows[i + kBlock / 2];
      mixed[2 * i] = __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * kBlock)...);
      mixed[2 * i + 1] =
          __builtin_shufflevector(a, b, ((kBlock + Lane) / 2 + Lane % 2 * kBlock)...);
    }
    DPRIME_UNROLL
    for (size_t i = 0; i < kBlock; ++i) rows[i] = mixed[i];
  }
}

// Each thumbnail about its class's mean, and then about its own level.
inline void deal_into_lanes(const float* const* thumbnails, const float* const* means,
                            const Shape shape, Lanes* panel) {
  const size_t size = shape.rows * shape.columns;
  Lanes total{};
  for (size_t done = 0, row = 0, column = 0; done < size;) {
    const size_t first = lesser(done, size - kBlock);
    Lanes block[kBlock];
    DPRIME_UNROLL
    for (size_t i = 0; i < kBlock; ++i) {
      __builtin_prefetch(thumbnails[i] + first + 4 * kBlock);
      block[i] = load<Lanes>(thumbnails[i] + first) - load<Lanes>(means[i] + first);
    }
    transpose_block(block, std::make_index_sequence<kBlock>());
    Lanes part{};
    for (; done < first + kBlock; ++done) {
      part += panel[row * kLanePitch + column] = block[done - first];
      if (++column == shape.columns) column = 0, ++row;
    }
    total += part;
  }
  total /= static_cast<float>(size);
  for (size_t row = 0; row < shape.rows; ++row)
    for (size_t column = 0; column < shape.columns; ++column)
      panel[row * kLanePitch + column] -= total;
}

// Transforms each row of a panel into a column of another, two rows at a time.
inline void transform_rows(const Lanes* in, size_t rows, size_t length, const LineModes& modes,
                           Lanes* out) {
  constexpr size_t kModes = kBytes == 64 ? 8 : 4;  // whose sums fit in registers
  const size_t half = (length + 1) / 2;
  for (size_t row = 0; row < rows; row += 2, in += 2 * kLanePitch)
    for (size_t odd = 0; odd < 2; ++odd)
      for (size_t first = 0; first < half; first += kModes) {
        const float sign = odd ? -1 : 1;
        Lanes upper[kModes] = {}, lower[kModes] = {};
        for (size_t place = 0; place < half; ++place) {
          const Lanes a = in[place] + sign * in[length - 1 - place];
          const Lanes b = in[kLanePitch + place] + sign * in[kLanePitch + length - 1 - place];
          DPRIME_UNROLL
          for (size_t mode = 0; mode < kModes; ++mode) {
            const Lanes weight = splat<Lanes>(modes.weights[odd][place][first + mode]);
            accumulate(upper[mode], a, weight);
            accumulate(lower[mode], b, weight);
          }
        }
        DPRIME_UNROLL
        for (size_t mode = 0; mode < kModes; ++mode) {
          Lanes* to = out + (2 * (first + mode) + odd) * kLanePitch + row;
          to[0] = upper[mode];
          to[1] = lower[mode];
        }
      }
}

// Fourier mode 2k is the cosine of frequency k about the middle, and mode 2k - 1 is its sine.
inline void write_amplitudes(const Lanes* modes, const Shape shape, size_t inner, Lanes* out,
                             Lanes* totals) {
  for (size_t row = 0; row < shape.rows; ++row) {
    const size_t k = lesser(row, shape.rows - row);
    const float of_cosine = 2 * k < shape.rows, of_sine = k == 0 ? 0 : row == k ? 1 : -1;
    const Lanes* cosine = modes + (2 * k < shape.rows ? 2 * k : 0) * kLanePitch;
    const Lanes* sine = modes + (k > 0 ? 2 * k - 1 : 0) * kLanePitch;
    for (size_t l = 1; l <= inner; ++l) {
      const Lanes real = of_cosine * cosine[2 * l] - of_sine * sine[2 * l - 1];
      const Lanes imaginary = of_cosine * cosine[2 * l - 1] + of_sine * sine[2 * l];
      *totals++ += *out++ = square_root(real * real + imaginary * imaginary);
    }
  }
}

// The block's cosine coefficients and then its amplitudes. `totals` gain the squares of the former,
// and the latter themselves.
inline void fingerprint(const float* const* thumbnails, const float* const* means,
                        const FingerprintPlan& plan, float* panels, float* out, float* totals) {
  const Shape shape = plan.shape;
  Lanes *image = reinterpret_cast<Lanes*>(panels), *half = image + kPanel * kLanePitch;
  Lanes* modes = half + kPanel * kLanePitch;
  Lanes *features = reinterpret_cast<Lanes*>(out), *sums = reinterpret_cast<Lanes*>(totals);
  const auto transform = [&](const LineModes* along) {
    transform_rows(image, shape.rows, shape.columns, along[1], half);
    transform_rows(half, shape.columns, shape.rows, along[0], modes);
  };
  deal_into_lanes(thumbnails, means, shape, image);
  transform(plan.cosine);
  for (size_t i = 0; i < plan.cosines; ++i) {
    const Lanes value = features[i] = modes[plan.rising[i]];
    sums[i] += value * value;
  }
  transform(plan.fourier);
  write_amplitudes(modes, shape, plan.inner_columns, features + plan.cosines, sums + plan.cosines);
}

// The ratio of neighbours is blind to the smooth spectrum, which similar tissue shares too.
inline void amplitudes_to_detail(float* values, const float* gains, size_t size, size_t next,
                                 float* totals) {
  Lanes *amplitudes = reinterpret_cast<Lanes*>(values), *sums = reinterpret_cast<Lanes*>(totals);
  for (size_t i = 0; i < size; ++i) {
    const Lanes here = amplitudes[i] * gains[i], below = amplitudes[i + next] * gains[i + next];
    sums[i] += amplitudes[i] = (below - here) / (below + here + kTiny);
  }
}

// Moves the features that are kept to the front, and follows them with each band's inverse length.
inline void standardise(float* block, const Standard* standards, const Bands& bands) {
  Lanes *features = reinterpret_cast<Lanes*>(block), squares{}, lengths[kMostBands];
  size_t i = 0;
  for (size_t band = 0; band < bands.count; ++band) {
    if (bands.starts[band] == i) squares = Lanes{};
    for (; i < bands.ends[band]; ++i) {
      const Standard own = standards[i];
      const Lanes value = features[i] = (features[own.source] - own.mean) * own.gain;
      squares += value * value;
    }
    lengths[band] = square_root(squares);
  }
  for (size_t band = 0; band < bands.count; ++band)
    features[i + band] = lengths[band] > 0 ? 1 / lengths[band] : Lanes{};
}

// out[band][row's lane][column's lane] = the correlation of two images, one from each block.
inline void correlate_lanes(const float* rows, const float* columns, const Bands& bands,
                            float* out) {
  const Lanes* features = reinterpret_cast<const Lanes*>(columns);
  const size_t scales = bands.ends[bands.count - 1];
  Lanes sums[kBlock] = {};
  size_t i = 0;
  for (size_t band = 0; band < bands.count; ++band, out += kBlock * kBlock) {
    if (bands.starts[band] == i) {
      DPRIME_UNROLL
      for (size_t row = 0; row < kBlock; ++row) sums[row] = Lanes{};
    }
    for (const size_t end = bands.ends[band]; i < end; ++i) {
      __builtin_prefetch(features + i + 16);
      DPRIME_UNROLL
      for (size_t row = 0; row < kBlock; ++row) sums[row] += features[i] * rows[i * kBlock + row];
    }
    DPRIME_UNROLL
    for (size_t row = 0; row < kBlock; ++row)
      store(out + row * kBlock,
            sums[row] * (features[scales + band] * rows[(scales + band) * kBlock + row]));
  }
}

}  // namespace dprime::DPRIME_LEVEL
