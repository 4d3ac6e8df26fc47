// The 3-D real transform: a Plane for each slice, and blocks of lines through the slices.
#pragma once

#include <cstring>

#include "dprime/volumes.hpp"
#include "plane.hpp"

namespace dprime {

// One thread's half spectrum of one volume, as [slice][column][row]. Only the first `kept_slices`
// are stored. Callers work on lines(), which are those of kLines rows of one column.
template <class Real>
class Cube {
 public:
  Cube(VolumeShape grid, size_t kept_slices)
      : plane_(grid.plane, grid.plane.rows),
        fft_(grid.slices),
        kept_(kept_slices),
        half_(grid.plane.half_columns()),
        pitch_(line_pitch(grid.plane.rows)),
        line_pitch_(line_pitch(grid.slices)),
        slice_pitch_(round_up(half_, kLines) * pitch_ + 2 * kLines),
        spectrum_(kept_ * slice_pitch_),
        lines_(kLines * line_pitch_),
        transformed_(kLines * line_pitch_) {
    lines_.zero();
    for (size_t slice = 0; slice < kept_; ++slice)
      std::fill(at(slice, half_, 0), at(slice, round_up(half_, kLines), 0), 0);
  }

  Real* line(size_t index) const { return lines_.data() + index * line_pitch_; }

  // Leaves twice the slice's transform.
  void read_slice(Stack image, size_t slice) {
    plane_.read_rows(image);
    for (size_t first = 0; first < half_; first += kLines)
      plane_.column_fft.forward(plane_.column(first), at(slice, first, 0));
  }

  void write_slice(size_t slice, Shape crop, Real* out) {
    for (size_t first = 0; first < half_; first += kLines)
      plane_.column_fft.backward(at(slice, first, 0), plane_.column(first));
    plane_.write_rows(crop, out);
  }

  void load_lines(size_t column, size_t row, size_t count) {
    transformed_.zero();
    for (size_t slice = 0; slice < kept_; ++slice)
      for (size_t i = 0; i < count; ++i)
        std::memcpy(&transformed_[i * line_pitch_ + 2 * slice], at(slice, column, row + i), kPair);
    fft_.forward(transformed_.data(), lines_.data());
  }

  void store_lines(size_t column, size_t row) {
    fft_.backward(lines_.data(), transformed_.data());
    for (size_t slice = 0; slice < kept_; ++slice) {
      Real* to = at(slice, column, row);
      __builtin_prefetch(to + 4 * kLines, 1);
      for (size_t i = 0; i < kLines; ++i)
        std::memcpy(to + 2 * i, &transformed_[i * line_pitch_ + 2 * slice], kPair);
    }
  }

 private:
  static constexpr size_t kPair = 2 * sizeof(Real);

  Real* at(size_t slice, size_t column, size_t row) const {
    return spectrum_.data() + slice * slice_pitch_ + column * pitch_ + 2 * row;
  }

  Plane<Real> plane_;
  const LineFft<Real> fft_;
  const size_t kept_, half_, pitch_, line_pitch_, slice_pitch_;
  Buffer<Real> spectrum_, lines_, transformed_;
};

}  // namespace dprime
