// NumPy arrays as the core's views. The Python layer converts arrays and words the errors; the
// checks here only keep a direct call from reading out of bounds.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <initializer_list>
#include <span>

#include "dprime/stack.hpp"
#include "gil.hpp"

namespace dprime::bindings {

namespace py = pybind11;
using namespace py::literals;

inline constexpr int kPlain = py::array::c_style | int{py::detail::npy_api::NPY_ARRAY_ALIGNED_};

template <class T>
using Array = py::array_t<T, kPlain | py::array::forcecast>;

inline size_t extent(const py::array& array, py::ssize_t axis) {
  return static_cast<size_t>(array.shape(axis));
}

inline py::dtype dtype_of(PixelType type) {
  return with_type(type, []<class T>(T) { return py::dtype::of<T>(); });
}

inline View as_view(const py::array& array) {
  require(array.ndim() == 3, "expected an array of (images, rows, columns)");
  require(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_, "expected an aligned array");
  for (const PixelType type : {PixelType::float32, PixelType::float64, PixelType::int16,
                               PixelType::uint16, PixelType::uint8}) {
    if (!array.dtype().equal(dtype_of(type))) continue;
    View view{array.data(), type, extent(array, 0), {extent(array, 1), extent(array, 2)}};
    // NumPy gives an axis of length one any stride.
    if (!(array.flags() & py::array::c_style))
      std::copy_n(array.strides(), 3, view.strides.begin());
    return view;
  }
  throw py::type_error("expected native uint8, int16, uint16, float32 or float64");
}

inline Stack as_stack(const py::array& array) {
  const View view = as_view(array);
  require(view.is_contiguous(), "expected a contiguous array");
  return {view.data, view.type, view.count, view.shape};
}

template <class T>
std::span<const T> as_span(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

template <class T>
std::span<T> as_output(py::array_t<T>& array) {
  return {array.mutable_data(), static_cast<size_t>(array.size())};
}

inline Shape as_shape(std::pair<size_t, size_t> sides) {
  require(sides.first <= 1 << 24 && sides.second <= 1 << 24, "a side may be at most 2^24");
  return {sides.first, sides.second};
}

template <class T>
py::array_t<T> allocate(std::initializer_list<size_t> shape) {
  double elements = 1;
  for (const size_t side : shape) elements *= static_cast<double>(side ? side : 1);
  if (elements > 1e15) throw std::bad_alloc();
  return py::array_t<T>(std::vector<size_t>{shape});
}

// Allocates the result, and fills it without the GIL.
template <class T, class Fill>
py::array_t<T> compute(std::initializer_list<size_t> shape, Fill fill) {
  py::array_t<T> out = allocate<T>(shape);
  const std::span<T> data = as_output(out);
  {
    const WithoutGil unlocked;
    fill(data);
  }
  return out;
}

void register_runtime(py::module_& module);
void register_noise(py::module_& module);
void register_fourier(py::module_& module);
void register_correlate(py::module_& module);
void register_observer(py::module_& module);
void register_regions(py::module_& module);
void register_summaries(py::module_& module);
void register_spectrum(py::module_& module);
void register_scan(py::module_& module);
void register_display(py::module_& module);
void register_roc(py::module_& module);
void register_ct(py::module_& module);

}  // namespace dprime::bindings
