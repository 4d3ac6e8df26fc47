// The inner loops, compiled once for each instruction set and reached through a table.
// A kernel that returns bool returns whether every value was finite.
#pragma once

#include <type_traits>

#include "dprime/random.hpp"
#include "dprime/spectrum.hpp"

namespace dprime {

// These layouts are the same at every vector width, so that a seed gives the same values.
inline constexpr size_t kNormalBlock = 64;  // normals from 16 consecutive counters
inline constexpr size_t kPanel = 32;        // columns in a panel of low modes
inline constexpr size_t kImageBlock = 256;  // most images in a call to `correlate`
inline constexpr size_t kRayBytes = 64;     // one ray of every image in a batch
inline constexpr size_t kGuardRays = 3;     // zeros: one before the detector, two after it
inline constexpr size_t kMapTile = 16;      // places of a map whose sums lie side by side
inline constexpr size_t kTile = 16;         // side of a back-projection tile

inline constexpr size_t kCorrelateScratchBytes = 256 << 10;
inline constexpr size_t kSurveyed = 4;            // most images in a call to `survey`
inline constexpr size_t kLanePitch = kPanel + 2;  // so that a column spreads over the cache
inline constexpr size_t kMostBands = 8;

// grey = clamp((x - origin) * slope + lift, 0, white)
template <class Real>
struct Ramp {
  Real origin, slope, lift, white;
};

// The quadrants of symmetric templates, and each template's sum.
struct FoldedBank {
  const float* packed;
  const double* sums;
  size_t count;
};

// One image, and the sums of its bins.
struct Binned {
  Stack pixels;
  const double* bins;
};

// Where one image's `Traces` come from, and where they go.
struct TracePlan {
  double scale;
  size_t bins;
  float* thumbnail;
  const size_t* sampled_rows;
  size_t rows, every, across;
  float* sample;
  size_t corner;
  Shape box;
  float* steps;
};

// Mode 2 x index + parity is even or odd about the middle, so half of its places define it.
struct LineModes {
  float weights[2][kPanel / 2][kPanel / 2];  // [parity][place][index]
};

struct FingerprintPlan {
  Shape shape;
  const size_t* rising;  // the places in a panel of the cosine coefficients
  size_t cosines, inner_columns;
  LineModes cosine[2], fourier[2];  // down and across
};

// A feature becomes (that at `source` - mean) x gain.
struct Standard {
  size_t source;
  float mean, gain;
};

// A band of features starts where the last one started or ended.
struct Bands {
  size_t count, starts[kMostBands], ends[kMostBands];
};

template <class Real>
struct FilteredBatch {
  const Real* rays;  // [view][guarded ray][image]
  size_t views, ray_count;
  const double* per_row;  // for each view, the rays crossed in one pixel's step
  const double* per_column;
  size_t size, images;
};

template <class Real>
struct RealKernels {
  void (*pair_rows)(const void* rows, PixelType type, size_t count, size_t length, Real* lines,
                    size_t pitch);
  bool (*unpair_rows)(const Real* lines, size_t pitch, size_t count, size_t length, Real* rows);
  void (*lines_to_columns)(const Real* lines, size_t pitch, size_t length, Real* columns,
                           size_t column_pitch);
  void (*columns_to_lines)(const Real* columns, size_t column_pitch, size_t length, Real* lines,
                           size_t pitch);
  void (*multiply_real)(const Real* line, const Real* gains, size_t length, Real* out);
  void (*multiply_complex)(const Real* line, const Real* gains, size_t length, Real* out);
  void (*detrend)(const Stack& image, const Detrending& method, double* lines, Real* out);
  void (*add_power)(const Real* values, size_t count, double* sums);
  void (*add_moments)(const Real* maps, size_t scans, size_t channels, size_t pitch, double* sums);
  void (*add_lagged_products)(const Real* table, Shape shape, size_t lags, double* sums,
                              double* squares);
  size_t (*place_of_largest)(const Real* values, size_t count);
  bool (*back_project)(const FilteredBatch<Real>& batch, size_t top, Real* images);
};

struct Kernels {
  RealKernels<float> float32;
  RealKernels<double> float64;

  void (*philox)(std::uint32_t* counter, std::uint64_t key);
  void (*normals)(Sequence sequence, size_t first_block, size_t count, const float* scale,
                  float* out);
  void (*multiply_panel)(const float* left, size_t rows, size_t depth, const float* panel,
                         float* out);
  void (*add_mirrored)(const float* quadrants, size_t first, size_t rows, size_t columns,
                       float* field);

  bool (*correlate)(const Stack& images, const Stack& templates, void* scratch, double* out);
  bool (*fold_templates)(const Stack& templates, float* packed, double* sums);
  bool (*correlate_folded)(const Stack& images, const Stack& templates, const FoldedBank& bank,
                           double* out);

  void (*survey)(const Stack& images, const Shape& bin, double* lines, double* moments,
                 double* totals, double* binned);
  void (*trace)(const Binned& image, const Binned& first, const TracePlan& plan);
  double (*sum_of)(const double* values, size_t count);
  void (*add_images)(const Stack& images, double* totals);
  void (*add_deviations)(const Stack& images, const double* origins, double* sums, double* squares);

  size_t lanes;  // the images in a block of fingerprints
  void (*fingerprint)(const float* const* thumbnails, const float* const* means,
                      const FingerprintPlan& plan, float* panels, float* out, float* totals);
  void (*amplitudes_to_detail)(float* values, const float* gains, size_t size, size_t next,
                               float* totals);
  void (*standardise)(float* block, const Standard* standards, const Bands& bands);
  void (*correlate_lanes)(const float* rows, const float* columns, const Bands& bands, float* out);

  bool (*widen)(const void* in, PixelType type, size_t count, double* out);
  void (*narrow)(const double* in, size_t count, PixelType type, void* out);
  void (*ramp_doubles)(const double* in, size_t count, Ramp<double> ramp, bool truncate,
                       double* out);
  double (*weigh_greys)(const double* in, const double* weights, size_t count, Ramp<double> ramp);
  void (*ramp_integers)(const void* in, PixelType in_type, size_t count, Ramp<float> ramp,
                        PixelType out_type, void* out);
  void (*count_outside)(const double* in, size_t count, double low, double high,
                        std::uint64_t* counts);

  bool (*extend_range)(const double* values, size_t count, double* range);
  void (*assign_buckets)(const double* values, size_t count, double low, double scale,
                         std::uint16_t* buckets);
  std::uint64_t (*total_wins)(const double* own, size_t count, const double* other, size_t others);
  void (*each_wins)(const double* own, const std::uint32_t* cases, size_t count,
                    const double* other, size_t others, double outside, double* wins);
};

const Kernels& kernels();

template <class Real>
const RealKernels<Real>& real_kernels() {
  if constexpr (std::is_same_v<Real, float>)
    return kernels().float32;
  else
    return kernels().float64;
}

}  // namespace dprime
