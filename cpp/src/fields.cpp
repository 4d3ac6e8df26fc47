#include "dprime/fields.hpp"

#include <cmath>
#include <numbers>

#include "amplitude.hpp"
#include "parallel.hpp"
#include "plane.hpp"

namespace dprime {
namespace {

// Mode `mode` at pixel `position`, as a cosine or a sine about the middle of the crop.
float basis_value(bool sine, size_t mode, size_t position, size_t crop, size_t parent) {
  const double offset = static_cast<double>(position) - static_cast<double>(crop - 1) / 2;
  const double angle = 2 * std::numbers::pi * static_cast<double>(mode) * offset / parent;
  // The mirrored frequency adds its power to this one.
  const double weight = mode == 0 ? 1 : std::numbers::sqrt2;
  return static_cast<float>(weight * (sine ? std::sin(angle) : std::cos(angle)));
}

}  // namespace

struct FieldGenerator::Workspace {
  Plane<float> plane;
  Buffer<float> coefficients, partial, quadrants;
};

FieldGenerator::FieldGenerator(Shape crop, GridSpectrum periodic, LowModes low)
    : crop_(crop), grid_(periodic.grid), modes_(low.modes) {
  const size_t half = grid_.half_columns();
  require(crop.pixels() > 0 && crop.rows <= grid_.rows && crop.columns <= grid_.columns,
          "the crop must lie within the grid");
  require(periodic.power.size() == grid_.rows * half, "the spectrum must fill the half grid");
  require(low.power.size() == modes_.pixels(), "the low modes' power must match their number");

  amplitude_.resize(half * 2 * grid_.rows);
  for (size_t column = 0; column < half; ++column) {
    const double share = share_of_power(column, grid_) / static_cast<double>(grid_.pixels());
    for (size_t row = 0; row < grid_.rows; ++row)
      std::fill_n(&amplitude_[2 * (column * grid_.rows + row)], 2,
                  amplitude_of(periodic.power[row * half + column] * share));
  }

  if (modes_.pixels() == 0) return;
  require(2 * (modes_.rows - 1) < low.parent.rows && 2 * (modes_.columns - 1) < low.parent.columns,
          "low modes must lie below Nyquist");
  for (const double power : low.power)
    mode_amplitude_.push_back(amplitude_of(power / static_cast<double>(low.parent.pixels())));
  for (const bool sine : {false, true}) {
    for (size_t row = 0; row < ceil_div(crop.rows, 2); ++row)
      for (size_t mode = 0; mode < modes_.rows; ++mode)
        row_basis_[sine].push_back(basis_value(sine, mode, row, crop.rows, low.parent.rows));
    for (size_t first = 0; first < ceil_div(crop.columns, 2); first += kPanel)
      for (size_t mode = 0; mode < modes_.columns; ++mode)
        for (size_t column = first; column < first + kPanel; ++column)
          column_basis_[sine].push_back(
              basis_value(sine, mode, column, crop.columns, low.parent.columns));
  }
}

// Normals are drawn straight into the half spectrum, a block of columns at a time.
void FieldGenerator::write_periodic(Sequence sequence, Workspace& work, float* out) const {
  const size_t half = grid_.half_columns(), values = 2 * grid_.rows;
  for (size_t first = 0; first < half; first += kLines) {
    for (size_t line = 0; line < std::min(kLines, half - first); ++line)
      kernels().normals(sequence, (first + line) * ceil_div(values, kNormalBlock), values,
                        &amplitude_[(first + line) * values],
                        work.plane.lines() + line * line_pitch(grid_.rows));
    work.plane.store_inverse_columns(first, crop_.rows);
  }
  work.plane.write_rows(crop_, out);
}

// The sum over modes is separable: row basis x coefficients x column basis. Cosines are even about
// the middle of the crop and sines odd, so the four products of the two need only one quadrant, and
// the other three quadrants are those products with other signs.
void FieldGenerator::add_low_modes(Sequence sequence, Workspace& work, float* out) const {
  const size_t modes = modes_.pixels(), half_rows = ceil_div(crop_.rows, 2);
  const size_t first_block = grid_.half_columns() * ceil_div(2 * grid_.rows, kNormalBlock);
  float* coefficients = work.coefficients.reserve(4 * modes);
  float* partial = work.partial.reserve(modes_.rows * kPanel);
  float* quadrants = work.quadrants.reserve(4 * half_rows * kPanel);
  for (size_t part = 0; part < 4; ++part)
    kernels().normals(sequence, first_block + part * ceil_div(modes, kNormalBlock), modes,
                      mode_amplitude_.data(), coefficients + part * modes);
  for (size_t first = 0; first < ceil_div(crop_.columns, 2); first += kPanel) {
    for (size_t part = 0; part < 4; ++part) {
      kernels().multiply_panel(coefficients + part * modes, modes_.rows, modes_.columns,
                               &column_basis_[part % 2][first * modes_.columns], partial);
      kernels().multiply_panel(row_basis_[part / 2].data(), half_rows, modes_.rows, partial,
                               quadrants + part * half_rows * kPanel);
    }
    kernels().add_mirrored(quadrants, first, crop_.rows, crop_.columns, out);
  }
}

void FieldGenerator::sample(Sequence first, size_t count, std::span<float> out,
                            unsigned threads) const {
  require_size(out, count * crop_.pixels());
  threads = worthwhile(threads, 3.0 * static_cast<double>(count * grid_.pixels()));
  run_workers(count, threads, [&](Tasks& tasks) {
    Workspace work{Plane<float>(grid_, crop_.rows), {}, {}, {}};
    while (const auto i = tasks.next()) {
      const Sequence sequence{first.seed, first.image + *i, first.stream};
      float* field = out.data() + *i * crop_.pixels();
      write_periodic(sequence, work, field);
      if (modes_.pixels()) add_low_modes(sequence, work, field);
    }
  });
}

}  // namespace dprime
