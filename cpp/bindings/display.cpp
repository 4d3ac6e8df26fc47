#include "dprime/display.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"

namespace dprime::bindings {
namespace {

Curve curve_named(const std::string& name) {
  if (name == "ramp") return Curve::ramp;
  if (name == "sigmoid") return Curve::sigmoid;
  require(name == "table", "the curve must be ramp, sigmoid or table");
  return Curve::table;
}

std::vector<double> as_vector(const std::optional<Array<double>>& values) {
  if (!values) return {};
  return {values->data(), values->data() + values->size()};
}

}  // namespace

void register_display(py::module_& module) {
  using Table = std::optional<Array<double>>;
  py::class_<Display>(module, "Display")
      .def(py::init([](const std::string& curve, double low, double high, const Table& table,
                       double gamma, bool invert, unsigned white, bool rounded,
                       const Table& luminance) {
             return Display{
                 curve_named(curve),  low, high, as_vector(table), gamma, invert, white, rounded,
                 as_vector(luminance)};
           }),
           "curve"_a, "low"_a, "high"_a, "table"_a, "gamma"_a, "invert"_a, "white"_a, "rounded"_a,
           "luminance"_a);

  module.def(
      "apply_display",
      [](const py::array& images, const Display& display, unsigned threads) {
        const Stack stack = as_stack(images);
        return with_type(display.output_type(), [&]<class Out>(Out) -> py::array {
          return compute<Out>({stack.count, stack.shape.rows, stack.shape.columns},
                              [&](std::span<Out> out) {
                                apply_display(stack, display, std::as_writable_bytes(out), threads);
                              });
        });
      },
      "images"_a, "display"_a, "threads"_a);

  module.def(
      "count_clipped",
      [](const py::array& images, double low, double high, unsigned threads) {
        const Stack stack = as_stack(images);
        const WithoutGil unlocked;
        return count_clipped(stack, low, high, threads);
      },
      "images"_a, "low"_a, "high"_a, "threads"_a);

  module.def(
      "correlate_shown",
      [](const py::array& images, const Table& signal, const Display& display,
         const py::array& templates, unsigned threads) {
        const View view = as_view(images);
        const Stack bank = as_stack(templates);
        const auto added = signal ? as_span(*signal) : std::span<const double>();
        return compute<double>({view.count, bank.count}, [&](std::span<double> out) {
          correlate_shown(view, added, display, bank, out, threads);
        });
      },
      "images"_a, "signal"_a, "display"_a, "templates"_a, "threads"_a);

  module.def(
      "correlate_displayed",
      [](const py::array& images, const std::vector<Display>& displays,
         const Array<double>& templates, unsigned threads) {
        const Stack stack = as_stack(images);
        require(templates.ndim() == 3 && extent(templates, 0) == displays.size() &&
                    Shape{extent(templates, 1), extent(templates, 2)} == stack.shape,
                "expected templates of (displays, rows, columns)");
        return compute<double>({stack.count, displays.size()}, [&](std::span<double> out) {
          correlate_displayed(stack, displays, templates.data(), out, threads);
        });
      },
      "images"_a, "displays"_a, "templates"_a, "threads"_a);
}

}  // namespace dprime::bindings
