// The 2-D real transform, as passes over blocks of lines. Rows go through complex transforms two at
// a time: FFTW's own real transforms are not vectorised at odd lengths.
#pragma once

#include <algorithm>

#include "line_fft.hpp"

namespace dprime {

// One thread's half spectrum of one image, stored column by column. Callers work on it between the
// row passes, kLines columns at a time, so that a column's transforms and whatever lies between
// them meet in cache. Only the first `kept_rows` rows are stored, which prunes a cropped inverse.
template <class Real>
class Plane {
 public:
  Plane(Shape grid, size_t kept_rows)
      : column_fft(grid.rows),
        row_fft_(grid.columns),
        grid_(grid),
        pitch_(line_pitch(kept_rows)),
        spectrum_(round_up(grid.half_columns(), kLines) * pitch_),
        lines_(kLines * line_pitch(std::max(grid.rows, grid.columns))),
        transformed_(kLines * line_pitch(std::max(grid.rows, grid.columns))) {
    std::fill(column(grid.half_columns()), column(round_up(grid.half_columns(), kLines)), 0);
    lines_.zero();
  }

  Real* column(size_t index) const { return spectrum_.data() + index * pitch_; }
  Real* lines() const { return lines_.data(); }
  Real* transformed() const { return transformed_.data(); }

  // Leaves twice the transform of each row in the columns.
  void read_rows(Stack image) {
    const size_t pitch = line_pitch(grid_.columns);
    for (size_t row = 0; row < grid_.rows; row += 2 * kLines) {
      const size_t rows = std::min(2 * kLines, grid_.rows - row);
      steps_.pair_rows(image.at(row * grid_.columns), image.type, rows, grid_.columns, lines(),
                       pitch);
      row_fft_.forward(lines(), transformed());
      steps_.lines_to_columns(transformed(), pitch, grid_.columns, column(0) + 2 * row, pitch_);
    }
  }

  // Transforms the columns, multiplies them by `gains` in their own layout, and transforms back.
  void filter_columns(const Real* gains, bool is_complex) {
    const size_t half = grid_.half_columns(), gain_pitch = is_complex ? pitch_ : pitch_ / 2;
    const auto multiply = is_complex ? steps_.multiply_complex : steps_.multiply_real;
    for (size_t first = 0; first < half; first += kLines) {
      const size_t count = std::min(kLines, half - first);
      column_fft.forward(column(first), lines(), count);
      for (size_t line = 0; line < count; ++line) {
        Real* values = lines() + line * pitch_;
        multiply(values, gains + (first + line) * gain_pitch, grid_.rows, values);
      }
      column_fft.backward(lines(), column(first), count);
    }
  }

  // The inverse transform of the first rows, cropped.
  void write_rows(Shape crop, Real* out) {
    const size_t pitch = line_pitch(grid_.columns);
    // The last block reads whole, so what lies past the crop must be harmless.
    if (const size_t end = round_up(crop.rows, 2 * kLines); end > crop.rows)
      for (size_t c = 0; c < grid_.half_columns(); ++c)
        std::fill(column(c) + 2 * crop.rows, column(c) + 2 * end, 0);
    for (size_t row = 0; row < crop.rows; row += 2 * kLines) {
      steps_.columns_to_lines(column(0) + 2 * row, pitch_, grid_.columns, lines(), pitch);
      row_fft_.backward(lines(), transformed());
      if (!steps_.unpair_rows(transformed(), pitch, std::min(2 * kLines, crop.rows - row),
                              crop.columns, out + row * crop.columns))
        throw NonFinite();
    }
  }

  // Transforms lines() back along the columns, into the block that begins at `first`.
  void store_inverse_columns(size_t first, size_t kept_rows) {
    column_fft.backward(lines(), transformed());
    for (size_t line = 0; line < kLines; ++line)
      std::copy_n(transformed() + line * line_pitch(grid_.rows), 2 * kept_rows,
                  column(first + line));
  }

  const LineFft<Real> column_fft;

 private:
  const LineFft<Real> row_fft_;
  const RealKernels<Real>& steps_ = real_kernels<Real>();
  const Shape grid_;
  const size_t pitch_;
  Buffer<Real> spectrum_, lines_, transformed_;
};

}  // namespace dprime
