#include "dprime/spectrum.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"

namespace dprime::bindings {
namespace {

// (down, across, degree, mean)
using Method = std::tuple<Array<double>, Array<double>, size_t, std::optional<Array<double>>>;

Detrending as_detrending(const Method& method, Shape shape) {
  const auto& [down, across, degree, mean] = method;
  require(as_span(down).size() == 4 * shape.rows && as_span(across).size() == 4 * shape.columns,
          "expected four lines for each side");
  require(!mean || as_span(*mean).size() == shape.pixels(), "expected one mean image");
  return {down.data(), across.data(), degree, mean ? mean->data() : nullptr};
}

}  // namespace

void register_spectrum(py::module_& module) {
  module.def(
      "detrend",
      [](const py::array& images, const Method& method, unsigned threads) {
        const View view = as_view(images);
        const Detrending detrending = as_detrending(method, view.shape);
        return compute<double>(
            {view.count, view.shape.rows, view.shape.columns},
            [&](std::span<double> out) { detrend(view, detrending, out, threads); });
      },
      "images"_a, "method"_a, "threads"_a);

  module.def(
      "mean_power",
      [](const py::array& images, const Method& method, unsigned threads) {
        const View view = as_view(images);
        const Detrending detrending = as_detrending(method, view.shape);
        return compute<double>(
            {view.shape.rows, view.shape.half_columns()},
            [&](std::span<double> out) { mean_power(view, detrending, out, threads); });
      },
      "images"_a, "method"_a, "threads"_a);
}

}  // namespace dprime::bindings
