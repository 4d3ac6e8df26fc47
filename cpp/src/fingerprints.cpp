// Thumbnails are so small that their transforms are fastest as products of matrices.
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "buffer.hpp"
#include "dprime/summaries.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

static_assert(kThumbnailSide == kPanel);
using Panel = std::array<float, kPanel * kPanel>;
using std::numbers::pi;

constexpr float kTiny = 1e-20f;

double cosine_mode(size_t mode, size_t place, size_t side) {
  return 2 * std::cos(pi * mode * (place + 0.5) / side);
}

// The cosine of frequency k is mode k, and its sine is mode side - k. Both are gently tapered.
double fourier_mode(size_t mode, size_t place, size_t side) {
  const double angle = 2 * pi * place / side,
               taper = std::sqrt(std::sin(pi * (place + 0.5) / side));
  return taper * (2 * mode <= side ? std::cos(angle * mode) : std::sin(angle * (side - mode)));
}

// The same modes along the rows and along the columns.
class Transform {
 public:
  Transform(Shape shape, double (*mode_at)(size_t, size_t, size_t)) : rows_(shape.rows) {
    for (size_t mode = 0; mode < kPanel; ++mode)
      for (size_t place = 0; place < kPanel; ++place) {
        if (std::max(mode, place) < rows_)
          left_[mode * rows_ + place] = static_cast<float>(mode_at(mode, place, rows_));
        if (std::max(mode, place) < shape.columns)
          right_[place * kPanel + mode] = static_cast<float>(mode_at(mode, place, shape.columns));
      }
  }

  void apply(const Panel& image, Panel& out) const {
    alignas(64) Panel half;
    kernels().multiply_panel(left_.data(), rows_, rows_, image.data(), half.data());
    kernels().multiply_panel(half.data(), rows_, kPanel, right_.data(), out.data());
  }

 private:
  const size_t rows_;
  alignas(64) Panel left_{}, right_{};
};

// The mean over rows, which are added in order.
std::vector<float> mean_row(const float* values, Shape table) {
  std::vector<float> mean(table.columns);
  for (size_t row = 0; row < table.rows; ++row)
    for (size_t i = 0; i < table.columns; ++i) mean[i] += values[row * table.columns + i];
  for (float& each : mean) each /= static_cast<float>(table.rows);
  return mean;
}

// The thumbnail about its class's mean, and then about its own level.
void level(const float* thumbnail, const float* mean, Shape shape, Panel& out) {
  float by_column[kPanel] = {}, total = 0;
  for (size_t row = 0; row < shape.rows; ++row)
    for (size_t column = 0, at = row * shape.columns; column < shape.columns; ++column)
      by_column[column] += out[row * kPanel + column] = thumbnail[at + column] - mean[at + column];
  for (const float each : by_column) total += each;
  for (size_t row = 0; row < shape.rows; ++row)
    for (size_t column = 0; column < shape.columns; ++column)
      out[row * kPanel + column] -= total / static_cast<float>(shape.pixels());
}

// The columns of a half spectrum, but for its first and its last.
size_t inner_columns(Shape shape) { return std::max<size_t>(shape.half_columns(), 2) - 2; }

void write_amplitudes(const Panel& modes, Shape shape, float* out) {
  const size_t count = inner_columns(shape);
  for (size_t row = 0; row < shape.rows; ++row) {
    const size_t k = std::min(row, shape.rows - row);
    const bool has_sine = k > 0 && 2 * k < shape.rows;
    const float sign = !has_sine ? 0 : row == k ? 1 : -1;
    const float *cosine = &modes[k * kPanel], *sine = &modes[has_sine * (shape.rows - k) * kPanel];
    for (size_t l = 1; l <= count; ++l) {
      const float real = cosine[l] - sign * sine[shape.columns - l];
      const float imaginary = cosine[shape.columns - l] + sign * sine[l];
      out[row * count + l - 1] = std::sqrt(real * real + imaginary * imaginary);
    }
  }
}

// The ratio of neighbours is blind to the smooth spectrum, which similar tissue shares too.
void write_detail(const float* amplitudes, size_t count, Shape shape, float* out) {
  const size_t next = inner_columns(shape), size = detail_size(shape);
  std::vector<float> gains = mean_row(amplitudes, {count, size + next});
  for (float& each : gains) each = 1 / std::max(each, kTiny);
  for (size_t image = 0; image < count; ++image, amplitudes += size + next)
    for (size_t i = 0; i < size; ++i) {
      const float here = amplitudes[i] * gains[i], below = amplitudes[i + next] * gains[i + next];
      out[image * size + i] = (below - here) / (below + here + kTiny);
    }
  const std::vector<float> mean = mean_row(out, {count, size});
  for (size_t image = 0; image < count; ++image)
    for (size_t i = 0; i < size; ++i) out[image * size + i] -= mean[i];
}

}  // namespace

size_t detail_size(Shape thumbnail) { return (thumbnail.rows - 1) * inner_columns(thumbnail); }

void fingerprint(std::span<const Stack> classes, std::span<const std::uint16_t> order,
                 std::span<float> cosines, std::span<float> detail, unsigned threads) {
  const Shape shape = classes.front().shape;
  require(shape == thumbnail_shape(shape), "expected thumbnails");
  size_t count = 0, done = 0;
  for (const Stack& each : classes) {
    require(each.shape == shape && each.type == PixelType::float32, "expected like thumbnails");
    count += each.count;
  }
  require_size(cosines, count * order.size());
  require_size(detail, count * detail_size(shape));
  std::vector<size_t> places;
  for (const size_t index : order) {
    require(index < shape.pixels(), "order must list coefficients");
    places.push_back(index / shape.columns * kPanel + index % shape.columns);
  }
  const Transform cosine(shape, cosine_mode), fourier(shape, fourier_mode);
  const size_t per_image = shape.rows * inner_columns(shape);
  const Buffer<float> amplitudes(count * per_image);
  for (const Stack& each : classes) {
    const float* thumbnails = static_cast<const float*>(each.data);
    const std::vector<float> mean = mean_row(thumbnails, {each.count, shape.pixels()});
    for_blocks(each.count, 256, threads, [&](size_t first, size_t length) {
      alignas(64) Panel image{}, modes;
      for (size_t i = first; i < first + length; ++i) {
        level(thumbnails + i * shape.pixels(), mean.data(), shape, image);
        cosine.apply(image, modes);
        float* out = cosines.data() + (done + i) * places.size();
        for (const size_t place : places) *out++ = modes[place];
        fourier.apply(image, modes);
        write_amplitudes(modes, shape, amplitudes.data() + (done + i) * per_image);
      }
    });
    done += each.count;
  }
  write_detail(amplitudes.data(), count, shape, detail.data());
}

}  // namespace dprime
