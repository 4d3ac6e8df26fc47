#include "dprime/fourier.hpp"

#include <complex>

#include "arrays.hpp"
#include "dprime/volumes.hpp"

namespace dprime::bindings {
namespace {

// With `axes` of 3, the spectrum has slices too.
void require_half_grid(const py::array& spectrum, Shape grid, py::ssize_t axes = 2) {
  require(spectrum.ndim() == axes && extent(spectrum, axes - 2) == grid.rows &&
              extent(spectrum, axes - 1) == grid.half_columns(),
          "expected a spectrum on the rfft2 grid");
}

template <class Real>
py::array filter_as(Stack images, const py::array& transfer, unsigned threads) {
  const bool is_complex = transfer.dtype().kind() == 'c';
  const py::array gains = is_complex ? py::array(Array<std::complex<Real>>(transfer))
                                     : py::array(Array<Real>(transfer));
  const Transfer<Real> view{static_cast<const Real*>(gains.data()), is_complex};
  const bool by_volume = transfer.ndim() == 3;
  const size_t slices = extent(transfer, 0);
  return compute<Real>({images.count, images.shape.rows, images.shape.columns},
                       [&](std::span<Real> out) {
                         by_volume ? filter_volumes(images, slices, view, out, threads)
                                   : filter_images(images, view, out, threads);
                       });
}

}  // namespace

void register_fourier(py::module_& module) {
  module.def("fast_length", [](std::uint32_t least) { return fast_length(least); }, "least"_a);

  module.def(
      "filter_images",
      [](const py::array& images, const py::array& transfer, unsigned threads) {
        const Stack stack = as_stack(images);
        require_half_grid(transfer, stack.shape, transfer.ndim() == 3 ? 3 : 2);
        return stack.type == PixelType::float32 ? filter_as<float>(stack, transfer, threads)
                                                : filter_as<double>(stack, transfer, threads);
      },
      "images"_a, "transfer"_a, "threads"_a);

  module.def(
      "autocovariance",
      [](const Array<double>& power, std::pair<size_t, size_t> grid,
         std::pair<size_t, size_t> lags) {
        require_half_grid(power, as_shape(grid));
        return compute<double>({lags.first, lags.second}, [&](std::span<double> out) {
          autocovariance(power.data(), as_shape(grid), as_shape(lags), out);
        });
      },
      "power"_a, "grid"_a, "lags"_a);
}

}  // namespace dprime::bindings
