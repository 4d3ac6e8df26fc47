#include "amplitude.hpp"
#include "cube.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

constexpr double kNanosecondsPerVoxel = 5;

// Calls body(column, row, count) for each block of lines through the slices.
template <class Body>
void for_line_blocks(Shape plane, Tasks& tasks, Body body) {
  for (size_t column = 0; column < plane.half_columns(); ++column) {
    tasks.poll();
    for (size_t row = 0; row < plane.rows; row += kLines)
      body(column, row, std::min(kLines, plane.rows - row));
  }
}

// Complex gains as [column][row][slice], with the transforms' scale folded in.
template <class Real>
std::vector<Real> gains_by_line(Transfer<Real> transfer, VolumeShape shape) {
  const size_t half = shape.plane.half_columns(), rows = shape.plane.rows;
  const Real scale = Real(0.5 / static_cast<double>(shape.voxels()));
  std::vector<Real> gains(2 * half * rows * shape.slices);
  const Real* from = transfer.gains;
  for (size_t slice = 0; slice < shape.slices; ++slice)
    for (size_t row = 0; row < rows; ++row)
      for (size_t column = 0; column < half; ++column) {
        Real* to = &gains[2 * ((column * rows + row) * shape.slices + slice)];
        to[0] = *from++ * scale;
        if (transfer.is_complex) to[1] = *from++ * scale;
      }
  return gains;
}

}  // namespace

template <class Real>
void filter_volumes(Stack images, size_t slices, Transfer<Real> transfer, std::span<Real> out,
                    unsigned threads) {
  require_size(out, images.size());
  const VolumeShape shape{slices, images.shape};
  require(shape.voxels() > 0 && images.count % slices == 0, "the images must be whole volumes");
  const std::vector<Real> gains = gains_by_line(transfer, shape);
  const auto multiply = real_kernels<Real>().multiply_complex;
  threads = worthwhile(threads, kNanosecondsPerVoxel * static_cast<double>(images.size()));
  run_workers(images.count / slices, threads, [&](Tasks& tasks) {
    Cube<Real> cube(shape, slices);
    while (const auto volume = tasks.next()) {
      const size_t first = *volume * slices;
      for (size_t slice = 0; slice < slices; ++slice)
        cube.read_slice(images.slice(first + slice, 1), slice);
      for_line_blocks(shape.plane, tasks, [&](size_t column, size_t row, size_t count) {
        cube.load_lines(column, row, count);
        for (size_t i = 0; i < count; ++i)
          multiply(cube.line(i), &gains[2 * (column * shape.plane.rows + row + i) * slices], slices,
                   cube.line(i));
        cube.store_lines(column, row);
      });
      for (size_t slice = 0; slice < slices; ++slice)
        cube.write_slice(slice, shape.plane, out.data() + (first + slice) * shape.plane.pixels());
    }
  });
}

template void filter_volumes(Stack, size_t, Transfer<float>, std::span<float>, unsigned);
template void filter_volumes(Stack, size_t, Transfer<double>, std::span<double>, unsigned);

VolumeGenerator::VolumeGenerator(VolumeShape crop, VolumeShape grid, std::span<const double> power)
    : crop_(crop), grid_(grid) {
  const size_t half = grid.plane.half_columns(), rows = grid.plane.rows;
  require(crop.voxels() > 0 && crop.slices <= grid.slices && crop.plane.rows <= rows &&
              crop.plane.columns <= grid.plane.columns,
          "the crop must lie within the grid");
  require(power.size() == grid.slices * rows * half, "the spectrum must fill the half grid");
  amplitude_.resize(2 * power.size());
  for (size_t row = 0; row < rows; ++row)
    for (size_t column = 0; column < half; ++column) {
      const double share = share_of_power(column, grid.plane) / static_cast<double>(grid.voxels());
      for (size_t slice = 0; slice < grid.slices; ++slice)
        std::fill_n(&amplitude_[2 * ((column * rows + row) * grid.slices + slice)], 2,
                    amplitude_of(power[(slice * rows + row) * half + column] * share));
    }
}

// Normals are drawn straight into the lines that run through the slices.
void VolumeGenerator::sample(Sequence first, size_t count, std::span<float> out,
                             unsigned threads) const {
  require_size(out, count * crop_.voxels());
  const size_t values = 2 * grid_.slices;
  threads = worthwhile(threads, kNanosecondsPerVoxel * static_cast<double>(count * grid_.voxels()));
  run_workers(count, threads, [&](Tasks& tasks) {
    Cube<float> cube(grid_, crop_.slices);
    while (const auto volume = tasks.next()) {
      const Sequence sequence{first.seed, first.image + *volume, first.stream};
      for_line_blocks(grid_.plane, tasks, [&](size_t column, size_t row, size_t lines) {
        for (size_t i = 0; i < lines; ++i) {
          const size_t line = column * grid_.plane.rows + row + i;
          kernels().normals(sequence, line * ceil_div(values, kNormalBlock), values,
                            &amplitude_[line * values], cube.line(i));
        }
        cube.store_lines(column, row);
      });
      for (size_t slice = 0; slice < crop_.slices; ++slice)
        cube.write_slice(slice, crop_.plane,
                         out.data() + (*volume * crop_.slices + slice) * crop_.plane.pixels());
    }
  });
}

}  // namespace dprime
