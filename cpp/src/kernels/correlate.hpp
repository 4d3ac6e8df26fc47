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

// The templates whose sums for two images fit in registers.
constexpr size_t kGroup = kBytes == 64 ? 10 : 5;
constexpr size_t kPacked = 40;
constexpr size_t kBatch = 16;  // images for which a group's weights stay in the nearest cache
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

template <class In, size_t Images>
struct ImageSet {
  const In* pixels[Images];    // from the start of the span
  const In* upcoming[Images];  // for a pair to fetch meanwhile, which the hardware would not guess
  size_t pace;                 // the bytes of each to fetch for every two vectors
  const double* pivots;
  double* totals;  // [template][image]
};

template <size_t Templates, class Real, class In, size_t Images, class Weights>
DPRIME_INLINE void correlate_span(const ImageSet<In, Images> set, Span span, Weights weights) {
  using V = Vec<Real>;
  constexpr size_t N = kLanes<Real>;
  V pivots[Images], sums[Templates * Images];
  for (size_t i = 0; i < Images; ++i) pivots[i] = splat<V>(static_cast<Real>(set.pivots[i]));
  const auto add = [&](size_t vector, size_t pixel, size_t unused) __attribute__((always_inline)) {
    V values[Images], lane;
    for (size_t i = 0; i < N; ++i) lane[i] = static_cast<Real>(i);
    DPRIME_UNROLL
    for (size_t i = 0; i < Images; ++i) {
      values[i] = load_as<Real>(set.pixels[i] + pixel) - pivots[i];
      if (unused) values[i] = lane < static_cast<Real>(unused) ? V{} : values[i];
    }
    DPRIME_UNROLL
    for (size_t t = 0; t < Templates; ++t) {
      const V w = weights.template at<Templates>(vector, pixel, t);
      DPRIME_UNROLL
      for (size_t i = 0; i < Images; ++i) accumulate(sums[t * Images + i], values[i], w);
    }
  };
  size_t fetched = 0;
  for (size_t v = 0; v < span.vectors + (span.rest > 0);) {
    DPRIME_UNROLL
    for (size_t i = 0; i < Templates * Images; ++i) sums[i] = V{};
    const size_t tile_end = v + kTileVectors, end = lesser(tile_end, span.vectors);
    for (; v + 2 <= end; v += 2, fetched += set.pace) {
      if constexpr (Images == 2)
        for (const In* image : set.upcoming)
          for (size_t line = 0; line < 2 * N * sizeof(In); line += 64)
            __builtin_prefetch(reinterpret_cast<const char*>(image) + fetched + line, 0, 2);
      // The compiler would put the fetches last, which is far slower.
      asm volatile("" ::: "memory");
      add(v, v * N, 0);
      add(v + 1, (v + 1) * N, 0);
    }
    if (v < end) add(v, v * N, 0);
    if (end < tile_end && span.rest) add(end, end * N + span.rest - N, N - span.rest);
    v = tile_end;
    add_lane_sums<Real, Templates * Images>(sums, set.totals);
  }
}

// The median of three pixels, or zero where they show no offset worth removing.
template <class In>
DPRIME_INLINE double pivot_of(const In* image, size_t rows, size_t columns) {
  using V = Vec<double, 2>;  // scalars would be compared with branches, which noise defeats
  const auto on_diagonal = [&](size_t quarters) {
    return V{static_cast<double>(image[rows * quarters / 4 * columns + columns * quarters / 4])};
  };
  const V a = on_diagonal(1), b = on_diagonal(2), c = on_diagonal(3);
  const V median = greater(lesser(a, b), lesser(greater(a, b), c));
  const V range = greater(greater(a, b), c) - lesser(lesser(a, b), c);
  const V pivot = greater(median, -median) > 2 * range ? median : V{};
  return pivot[0];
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

// The response from the sum about the pivot, and the pivot's own. Returns whether it is finite.
template <class In, class Weight>
DPRIME_INLINE bool finish(double part, double of_pivot, const Weight* weights, const In* image,
                          size_t pixels, double& response) {
  response = part + of_pivot;
  // The products may have overflowed or vanished in single precision.
  if (__builtin_fabs(part) < 1e-25 || !__builtin_isfinite(response))
    response = exact_sum(weights, image, pixels);
  return __builtin_isfinite(response);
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
    templates_ = templates;
    __builtin_memset(totals_, 0, (count_ + 3) / 4 * 4 * templates * sizeof(double));
    // Fewer templates leave room for longer spans, which memory delivers faster.
    const size_t step =
        count_ == 1 ? pixels_ : greater<size_t>(1, 8 / templates) * kTileVectors * N;
    __builtin_memset(pivots_, 0, count_ * sizeof(double));
    // With less than a vector of pixels every total stays zero, and is done exactly.
    for (size_t first = 0; first < pixels_ && pixels_ >= N; first += step) {
      [[maybe_unused]] const SubnormalsAsZero mode;
      const size_t length = lesser(step, pixels_ - first);
      run_span({first, length / N, length % N}, weights);
    }
    bool finite = true, offset = false;
    for (size_t i = 0; i < count_; ++i) offset |= pivots_[i] != 0;
    const size_t together = count_ == 1 ? 1 : 2;  // images whose totals lie side by side
    for (size_t t = 0; t < templates; ++t, weights += pixels_) {
      const double sum = offset ? exact_sum<In>(weights, nullptr, pixels_) : 0;
      for (size_t i = 0; i < count_; ++i) {
        const double part = totals_[i / 2 * 2 * templates + t * together + i % 2];
        finite &= finish(part, pivots_[i] * sum, weights, image(i), pixels_, out[i * stride + t]);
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

  // Some images, and one of the groups of templates that take their turns at them.
  struct Turn {
    size_t first_image, last_image, group, groups, first_template, templates;
    size_t lead;  // images from fetch to use; each group fetches its share of them
  };

  // The loop over images is in here because a call for each pair would leave memory idle.
  template <size_t Images, size_t Templates, class Weights>
  [[gnu::noinline]] void take_turn(const Turn turn, const Span span, const Weights weights) {
    if constexpr (Templates > 1)
      if (turn.templates < Templates) return take_turn<Images, Templates - 1>(turn, span, weights);
    const size_t share = span.vectors * N * turn.group / turn.groups;
    const size_t pace = 2 * N * sizeof(In) / turn.groups;
    for (size_t i = turn.first_image; i < turn.last_image; i += Images) {
      ImageSet<In, Images> set{
          {}, {}, pace, pivots_ + i, totals_ + i * templates_ + Images * turn.first_template};
      DPRIME_UNROLL
      for (size_t j = 0; j < Images; ++j) {
        if (span.first == 0 && turn.group == 0)
          pivots_[i + j] = pivot_of(image(i + j), rows_, columns_);
        set.pixels[j] = image(i + j) + span.first;
        set.upcoming[j] = image(i + j + turn.lead) + span.first + share;
      }
      correlate_span<Templates, Real>(set, span, weights);
    }
  }

  void run_span(Span span, const Weight* weights) {
    const size_t groups = (templates_ + kGroup - 1) / kGroup;
    const size_t vectors = span.vectors + (span.rest > 0);
    const size_t batch = groups == 1 ? count_ : kBatch, lead = groups == 1 ? 4 : kBatch;
    for (size_t first = 0; first < count_; first += batch) {
      for (size_t group = 0; group < groups; ++group) {
        const size_t start = templates_ * group / groups;
        const size_t size = templates_ * (group + 1) / groups - start;
        const Turn turn{first, lesser(first + batch, count_), group, groups, start, size, lead};
        const Weight* own = weights + start * pixels_;
        Vec<Real>* packed = packed_ + start * vectors;
        if (first == 0 && count_ > 1) pack(own, size, span, packed);
        if (count_ == 1)
          take_turn<1, kGroup>(turn, span, DirectWeights<Real, Weight>{own, pixels_});
        else if (templates_ == 1)  // it waits on memory, and four streams come faster than two
          take_turn<4, 1>(turn, span, PackedWeights<Real>{packed});
        else
          take_turn<2, kGroup>(turn, span, PackedWeights<Real>{packed});
      }
    }
  }

  const In* images_;
  const size_t count_, rows_, columns_, pixels_;
  size_t templates_ = 0;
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
