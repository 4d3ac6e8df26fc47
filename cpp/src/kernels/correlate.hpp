// Images times templates, for few templates and many pixels.
//
// A span of up to forty templates is packed into cache, and the images stream past it two at a
// time. Sums run in single precision over one tile and in double across tiles. A typical value
// of each image (its pivot) is taken off its pixels and put back as pivot x the template's sum, so
// that a large offset, such as -31768, costs no accuracy. Float64 images use double throughout.
// Every route adds one response's products in the same order, and so gives the same bits.
#pragma once

#include "simd.hpp"

namespace dprime::DPRIME_LEVEL {

constexpr size_t kGroup = 5;  // templates whose sums fit in registers beside two images
constexpr size_t kPacked = 8 * kGroup;
constexpr size_t kTileVectors = kBytes == 64 ? 64 : 128;  // longer runs would lose accuracy

// Subnormal weights, as in a Gaussian's tails, slow every product on some processors.
class SubnormalsAsZero {
#ifdef __x86_64__
 public:
  SubnormalsAsZero() { _mm_setcsr(saved_ | 0x8040); }
  ~SubnormalsAsZero() { _mm_setcsr(saved_); }

 private:
  const unsigned saved_ = _mm_getcsr();
#endif
};

// Whole vectors of pixels from `first`. If the image's last pixels do not fill one, a further
// vector ends at the last pixel, and only its last `rest` lanes count.
struct Span {
  size_t first, vectors, rest;
};

template <class Real>
struct PackedWeights {
  const Vec<Real>* packed;  // [vector][template]
  template <size_t Templates>
  Vec<Real> at(size_t vector, size_t, size_t t) const {
    return packed[vector * Templates + t];
  }
};

// For a single image, packing would cost more than the products.
template <class Real, class Weight>
struct DirectWeights {
  const Weight* first;
  size_t pixels;
  template <size_t Templates>
  Vec<Real> at(size_t, size_t pixel, size_t t) const {
    return load_as<Real>(first + t * pixels + pixel);
  }
};

template <class In>
struct ImageSet {
  const In* pixels[4];  // from the start of the span
  const double* pivots;
  const In* upcoming[2];  // to fetch meanwhile: spans are too short for the hardware to guess
  double* totals;         // [pair][template][image]
};

template <size_t Images, size_t Templates, class Real, class In, class Weights>
void correlate_span(const ImageSet<In>& set, Span span, Weights weights) {
  using V = Vec<Real>;
  constexpr size_t N = kLanes<Real>;
  const In* const pixels[4] = {set.pixels[0], set.pixels[1], set.pixels[2], set.pixels[3]};
  const In* const upcoming[2] = {set.upcoming[0], set.upcoming[1]};
  V pivots[Images], sums[Templates][Images];
  for (size_t i = 0; i < Images; ++i) pivots[i] = splat<V>(static_cast<Real>(set.pivots[i]));
  const auto add = [&](size_t vector, size_t pixel, size_t unused) __attribute__((always_inline)) {
    V values[Images], lane;
    for (size_t i = 0; i < N; ++i) lane[i] = static_cast<Real>(i);
    DPRIME_UNROLL
    for (size_t i = 0; i < Images; ++i) {
      values[i] = load_as<Real>(pixels[i] + pixel) - pivots[i];
      if (unused) values[i] = lane < static_cast<Real>(unused) ? V{} : values[i];
    }
    DPRIME_UNROLL
    for (size_t t = 0; t < Templates; ++t) {
      const V w = weights.template at<Templates>(vector, pixel, t);
      DPRIME_UNROLL
      for (size_t i = 0; i < Images; ++i) accumulate(sums[t][i], values[i], w);
    }
  };
  for (size_t v = 0; v < span.vectors + (span.rest > 0);) {
    DPRIME_UNROLL
    for (size_t i = 0; i < Templates * Images; ++i) sums[i / Images][i % Images] = V{};
    const size_t tile_end = v + kTileVectors, end = lesser(tile_end, span.vectors);
    for (; v + 2 <= end; v += 2) {
      if constexpr (Images == 2)
        for (size_t line = 0; line < 2 * N; line += 64 / sizeof(In)) {
          __builtin_prefetch(upcoming[0] + v * N + line, 0, 2);
          __builtin_prefetch(upcoming[1] + v * N + line, 0, 2);
        }
      add(v, v * N, 0);
      add(v + 1, (v + 1) * N, 0);
    }
    if (v < end) add(v, v * N, 0);
    if (end < tile_end && span.rest) add(end, end * N + span.rest - N, N - span.rest);
    v = tile_end;
    DPRIME_UNROLL
    for (size_t k = 0; k < Templates * ((Images + 1) / 2); ++k) {
      const V* pair = sums[k % Templates] + k / Templates * 2;
      const Vec<Real, 2> both = sum_lanes_of_two<Real>(pair[0], pair[Images > 1]);
      double* totals = set.totals + 2 * k;
      store(totals, load<Vec<double, 2>>(totals) + __builtin_convertvector(both, Vec<double, 2>));
    }
  }
}

template <size_t Images, class Real, class In, class Weights>
DPRIME_INLINE void correlate_group(size_t templates, const ImageSet<In>& set, Span span,
                                   Weights weights) {
  switch (templates) {
    case 1: return correlate_span<Images, 1, Real>(set, span, weights);
    case 2: return correlate_span<Images, 2, Real>(set, span, weights);
    case 3: return correlate_span<Images, 3, Real>(set, span, weights);
    case 4: return correlate_span<Images, 4, Real>(set, span, weights);
    case 5: return correlate_span<Images, 5, Real>(set, span, weights);
  }
}

// The median of three pixels, or zero where they show no offset worth removing.
template <class In>
double pivot_of(const In* image, size_t rows, size_t columns) {
  const auto on_diagonal = [&](size_t quarters) -> double {
    return image[rows * quarters / 4 * columns + columns * quarters / 4];
  };
  const double a = on_diagonal(1), b = on_diagonal(2), c = on_diagonal(3);
  const double median = greater(lesser(a, b), lesser(greater(a, b), c));
  const double range = greater(greater(a, b), c) - lesser(lesser(a, b), c);
  return median * static_cast<double>(__builtin_fabs(median) > 2 * range);
}

// The sum of weights x pixels in double precision; of the weights alone if there is no image.
template <class In, class Weight>
double exact_sum(const Weight* weights, const In* image, size_t pixels) {
  constexpr size_t N = kLanes<double>;
  Vec<double> sums[8] = {};
  size_t i = 0;
  for (; i + 8 * N <= pixels; i += 8 * N) {
    DPRIME_UNROLL
    for (size_t part = 0; part < 8; ++part) {
      const Vec<double> w = load_as<double>(weights + i + part * N);
      sums[part] += image ? w * load_as<double>(image + i + part * N) : w;
    }
  }
  double sum = 0;
  for (const Vec<double>& part : sums) sum += sum_lanes<double>(part);
  for (; i < pixels; ++i) sum += weights[i] * (image ? static_cast<double>(image[i]) : 1);
  return sum;
}

// Too large for the stack of a small thread, so the caller supplies it.
template <class Real>
struct Scratch {
  Vec<Real> packed[kPacked * kTileVectors];
  double pivots[kImageBlock];
  double totals[kImageBlock * kPacked];  // [pair][template][image]
};
static_assert(sizeof(Scratch<double>) <= kCorrelateScratchBytes);

template <class In, class Weight>
class Correlator {
  using Real = std::conditional_t<std::is_same_v<In, double>, double, float>;
  static constexpr size_t N = kLanes<Real>;

 public:
  Correlator(const In* images, size_t count, size_t rows, size_t columns, void* scratch)
      : images_(images),
        count_(count),
        rows_(rows),
        columns_(columns),
        pixels_(rows * columns),
        packed_(static_cast<Scratch<Real>*>(scratch)->packed),
        pivots_(static_cast<Scratch<Real>*>(scratch)->pivots),
        totals_(static_cast<Scratch<Real>*>(scratch)->totals) {}

  // Up to kPacked templates. An image's responses are `stride` apart from the next image's.
  bool run(const Weight* weights, size_t templates, double* out, size_t stride) {
    __builtin_memset(totals_, 0, (count_ + 3) / 4 * 4 * templates * sizeof(double));
    // Fewer templates leave room for longer spans, which memory delivers faster.
    const size_t step =
        count_ == 1 ? pixels_ : greater<size_t>(1, 8 / templates) * kTileVectors * N;
    for (size_t first = 0; first < pixels_; first += step) {
      [[maybe_unused]] const SubnormalsAsZero mode;
      const size_t length = lesser(step, pixels_ - first);
      run_span({first, length / N, length % N}, weights, templates);
    }
    bool finite = true;
    for (size_t t = 0; t < templates; ++t, weights += pixels_) {
      bool offset = false;
      for (size_t i = 0; i < count_; ++i) offset |= pivots_[i] != 0;
      const double sum = offset ? exact_sum<In>(weights, nullptr, pixels_) : 0;
      for (size_t i = 0; i < count_; ++i) {
        const double part = totals_[(i / 2 * templates + t) * 2 + i % 2];
        double response = part + pivots_[i] * sum;
        // The products may have overflowed or vanished in single precision.
        if (__builtin_fabs(part) < 1e-25 || !__builtin_isfinite(response)) {
          response = exact_sum(weights, image(i), pixels_);
          finite &= __builtin_isfinite(response);
        }
        out[i * stride + t] = response;
      }
    }
    return finite;
  }

 private:
  // The last image fills up the last set.
  const In* image(size_t i) const { return images_ + lesser(i, count_ - 1) * pixels_; }

  void pack(const Weight* weights, size_t templates, Span span, Vec<Real>* packed) const {
    for (size_t t = 0; t < templates; ++t) {
      const Weight* from = weights + t * pixels_ + span.first;
      for (size_t v = 0; v < span.vectors; ++v)
        packed[v * templates + t] = load_as<Real>(from + v * N);
      if (span.rest)
        packed[span.vectors * templates + t] =
            load_as<Real>(from + span.vectors * N + span.rest - N);
    }
  }

  // One template waits on memory alone, which delivers four streams faster than two.
  void run_by_fours(Span span) {
    for (size_t i = 0; i < count_; i += 4) {
      ImageSet<In> set{{}, pivots_ + i, {}, totals_ + i};
      for (size_t j = 0; j < 4; ++j) {
        set.pixels[j] = image(i + j) + span.first;
        if (span.first == 0) pivots_[i + j] = pivot_of(image(i + j), rows_, columns_);
      }
      correlate_span<4, 1, Real>(set, span, PackedWeights<Real>{packed_});
    }
  }

  void run_span(Span span, const Weight* weights, size_t templates) {
    const size_t groups = (templates + kGroup - 1) / kGroup,
                 vectors = span.vectors + (span.rest > 0);
    size_t starts[kPacked / kGroup + 1];
    for (size_t g = 0; g <= groups; ++g) starts[g] = templates * g / groups;
    const bool vectorised = pixels_ >= N;  // else every total stays zero, and is done exactly
    for (size_t g = 0; count_ > 1 && vectorised && g < groups; ++g)
      pack(weights + starts[g] * pixels_, starts[g + 1] - starts[g], span,
           packed_ + starts[g] * vectors);
    if (templates == 1 && count_ > 1 && vectorised) return run_by_fours(span);
    const bool slow_pairs = span.vectors > kTileVectors || groups > 2;
    const size_t lead = slow_pairs ? 2 : 4;  // images from fetch to use
    for (size_t i = 0; i < count_; i += 2) {
      if (span.first == 0)
        for (size_t j = i; j < i + 2; ++j) pivots_[j] = pivot_of(image(j), rows_, columns_);
      const auto at = [&](size_t later) { return image(i + later) + span.first; };
      for (size_t g = 0; vectorised && g < groups; ++g) {
        // Two groups fetch one image each, so that memory runs evenly. Later groups fetch nothing
        // new.
        const size_t fetched = g < 2 ? lead + g : 0, also = groups == 1 ? lead + 1 : fetched;
        const ImageSet<In> set{{at(0), at(1)},
                               pivots_ + i,
                               {at(fetched), at(also)},
                               totals_ + i * templates + 2 * starts[g]};
        const size_t size = starts[g + 1] - starts[g];
        if (count_ == 1)
          correlate_group<1, Real>(
              size, set, span, DirectWeights<Real, Weight>{weights + starts[g] * pixels_, pixels_});
        else
          correlate_group<2, Real>(size, set, span,
                                   PackedWeights<Real>{packed_ + starts[g] * vectors});
      }
    }
  }

  const In* images_;
  const size_t count_, rows_, columns_, pixels_;
  Vec<Real>* const packed_;
  double* const pivots_;
  double* const totals_;
};

inline bool correlate(const Stack& images, const Stack& templates, void* scratch, double* out) {
  const size_t rows = images.shape.rows, columns = images.shape.columns;
  const auto run = [&]<class In, class Weight>(const In* pixels, const Weight* weights) {
    Correlator<In, Weight> correlator(pixels, images.count, rows, columns, scratch);
    for (size_t t = 0; t < templates.count; t += kPacked)
      if (!correlator.run(weights + t * rows * columns, lesser(kPacked, templates.count - t),
                          out + t, templates.count))
        return false;
    return true;
  };
  return with_type(images.type, [&]<class In>(In) {
    const In* pixels = static_cast<const In*>(images.data);
    return templates.type == PixelType::float32
               ? run(pixels, static_cast<const float*>(templates.data))
               : run(pixels, static_cast<const double*>(templates.data));
  });
}

}  // namespace dprime::DPRIME_LEVEL
