// Images times templates that are symmetric in both axes, as centred round channels are.
//
// A pixel and its three mirror images are added first, which leaves a quarter of the products.
// Sums and pivots are as in correlate.hpp.
#pragma once

#include "correlate.hpp"

namespace dprime::DPRIME_LEVEL {

struct Quadrant {
  size_t rows, columns;  // of the whole image
  size_t half_rows = (rows + 1) / 2, half_columns = (columns + 1) / 2;
  size_t vectors = (half_columns + kLanes<float> - 1) / kLanes<float>;  // in a half row
};

// The first of the templates that take their turn together.
DPRIME_INLINE size_t group_start(size_t templates, size_t group) {
  return templates * group / ((templates + kGroup - 1) / kGroup);
}

// To the rounding of single precision, in which the products are taken anyway.
template <class Weight>
bool is_symmetric(const Weight* weights, const Quadrant& shape) {
  const auto at = [&](size_t row, size_t column) { return weights[row * shape.columns + column]; };
  const Weight middle = at(shape.half_rows - 1, shape.half_columns - 1);
  for (size_t row = shape.half_rows; row-- > 0;) {
    int differs = 0;
    for (size_t column = 0; column < shape.columns; ++column) {
      const Weight value = at(row, column);
      const Weight allowed =
          Weight(0x1p-23) * greater(value, -value) + Weight(0x1p-40) * greater(middle, -middle);
      const Weight across = value - at(row, shape.columns - 1 - column);
      const Weight down = value - at(shape.rows - 1 - row, column);
      differs |= !(greater(across, -across) <= allowed);
      differs |= !(greater(down, -down) <= allowed);
    }
    if (differs) return false;
  }
  return true;
}

// Packs the quadrants as [group][row][vector][template], if every template is symmetric.
inline bool fold_templates(const Stack& templates, float* packed, double* sums) {
  constexpr size_t N = kLanes<float>;
  const Quadrant shape{templates.shape.rows, templates.shape.columns};
  const size_t pixels = shape.rows * shape.columns, count = templates.count;
  const auto run = [&]<class Weight>(const Weight* weights) {
    for (size_t t = 0; t < count; ++t)
      if (!is_symmetric(weights + t * pixels, shape)) return false;
    for (size_t t = 0; t < count; ++t)
      sums[t] = exact_sum<float>(weights + t * pixels, nullptr, pixels);
    for (size_t group = 0; group_start(count, group) < count; ++group)
      for (size_t row = 0; row < shape.half_rows; ++row)
        for (size_t first = 0; first < shape.vectors * N; first += N) {
          // A middle row or column is its own mirror image, and is added twice.
          Vec<float> shares;
          for (size_t lane = 0; lane < N; ++lane) {
            const size_t twice = 2 * (first + lane) + 1;
            shares[lane] = twice < shape.columns ? 1 : twice == shape.columns ? 0.5f : 0;
          }
          if (2 * row + 1 == shape.rows) shares /= 2;
          for (size_t t = group_start(count, group); t < group_start(count, group + 1); ++t) {
            const Vec<float> own =
                load_as<float>(weights + t * pixels + row * shape.columns + first);
            store(packed, shares * own);
            packed += N;
          }
        }
    return true;
  };
  return templates.type == PixelType::float32 ? run(static_cast<const float*>(templates.data))
                                              : run(static_cast<const double*>(templates.data));
}

template <size_t... Lane>
DPRIME_INLINE Vec<float> reversed(Vec<float> v, std::index_sequence<Lane...>) {
  return __builtin_shufflevector(v, v, (sizeof...(Lane) - 1 - Lane)...);
}

// Adds to totals[template][image]. Meanwhile the next pair is fetched, from its start onwards.
template <size_t Templates, class In>
[[gnu::noinline]] void correlate_quadrants(const ImageSet<In, 2> set, const Quadrant shape,
                                           const float* packed, size_t templates) {
  if constexpr (Templates > 1)
    if (templates < Templates)
      return correlate_quadrants<Templates - 1>(set, shape, packed, templates);
  using V = Vec<float>;
  constexpr size_t N = kLanes<float>;
  const V pivots[] = {splat<V>(static_cast<float>(set.pivots[0])),
                      splat<V>(static_cast<float>(set.pivots[1]))};
  const size_t tile = greater<size_t>(1, kTileVectors / shape.vectors);
  size_t fetched = 0;
  for (size_t top = 0; top < shape.half_rows; top += tile) {
    V sums[2 * Templates] = {};
    for (size_t row = top; row < lesser(top + tile, shape.half_rows); ++row)
      for (size_t left = 0; left < shape.vectors * N; left += N, fetched += set.pace) {
        for (const In* image : set.upcoming)
          for (size_t line = 0; line < 4 * N * sizeof(In); line += 64)
            __builtin_prefetch(reinterpret_cast<const char*>(image) + fetched + line, 0, 2);
        asm volatile("" ::: "memory");
        V values[2];
        DPRIME_UNROLL
        for (size_t i = 0; i < 2; ++i) {
          const In* upper = set.pixels[i] + row * shape.columns;
          const In* lower = set.pixels[i] + (shape.rows - 1 - row) * shape.columns;
          const auto pair = [&](size_t column) __attribute__((always_inline)) {
            return (load_as<float>(upper + column) - pivots[i]) +
                   (load_as<float>(lower + column) - pivots[i]);
          };
          values[i] =
              pair(left) + reversed(pair(shape.columns - N - left), std::make_index_sequence<N>());
        }
        DPRIME_UNROLL
        for (size_t t = 0; t < Templates; ++t, packed += N) {
          const V weights = load<V>(packed);
          accumulate(sums[2 * t], values[0], weights);
          accumulate(sums[2 * t + 1], values[1], weights);
        }
      }
    add_lane_sums<float, 2 * Templates>(sums, set.totals);
  }
}

template <class In, class Weight>
bool correlate_folded(const In* images, size_t count, const Quadrant shape, const Weight* weights,
                      const FoldedBank& bank, double* out) {
  constexpr size_t N = kLanes<float>;
  const size_t pixels = shape.rows * shape.columns, templates = bank.count;
  const size_t groups = (templates + kGroup - 1) / kGroup;
  const auto image = [&](size_t i) { return images + lesser(i, count - 1) * pixels; };
  bool finite = true;
  for (size_t i = 0; i < count; i += 2) {
    const double pivots[] = {pivot_of(image(i), shape.rows, shape.columns),
                             pivot_of(image(i + 1), shape.rows, shape.columns)};
    for (size_t group = 0; group < groups; ++group) {
      const size_t start = group_start(templates, group), share = pixels * group / groups;
      const size_t size = group_start(templates, group + 1) - start;
      double totals[2 * kGroup] = {};
      {
        [[maybe_unused]] const SubnormalsAsZero mode;
        const ImageSet<In, 2> set{{image(i), image(i + 1)},
                                  {image(i + 2) + share, image(i + 3) + share},
                                  pixels * sizeof(In) / (groups * shape.half_rows * shape.vectors),
                                  pivots,
                                  totals};
        correlate_quadrants<kGroup>(
            set, shape, bank.packed + start * shape.half_rows * shape.vectors * N, size);
      }
      for (size_t j = 0; j < lesser<size_t>(2, count - i); ++j)
        for (size_t t = start; t < start + size; ++t)
          finite &=
              finish(totals[2 * (t - start) + j], pivots[j] * bank.sums[t], weights + t * pixels,
                     image(i + j), pixels, out[(i + j) * templates + t]);
    }
  }
  return finite;
}

inline bool correlate_folded(const Stack& images, const Stack& templates, const FoldedBank& bank,
                             double* out) {
  const Quadrant shape{images.shape.rows, images.shape.columns};
  return with_type(images.type, [&]<class In>(In) {
    if constexpr (std::is_same_v<In, double>) {
      return false;  // these are summed in double precision, and are never folded
    } else {
      const auto run = [&](const auto* weights) {
        return correlate_folded(static_cast<const In*>(images.data), images.count, shape, weights,
                                bank, out);
      };
      return templates.type == PixelType::float32 ? run(static_cast<const float*>(templates.data))
                                                  : run(static_cast<const double*>(templates.data));
    }
  });
}

}  // namespace dprime::DPRIME_LEVEL
