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

  void (*summarise)(const Stack& image, const Shape& bin, double* line, double* moments,
                    double* thumbnail);
  void (*add_images)(const Stack& images, double* totals);
  void (*products_with_next)(const double* row, size_t length, size_t count, double* out);

  bool (*widen)(const void* in, PixelType type, size_t count, double* out);
  void (*narrow)(const double* in, size_t count, PixelType type, void* out);
  void (*ramp_doubles)(const double* in, size_t count, Ramp<double> ramp, bool truncate,
                       double* out);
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
