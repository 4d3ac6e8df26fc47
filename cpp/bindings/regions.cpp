#include "dprime/regions.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"

namespace dprime::bindings {

void register_regions(py::module_& module) {
  module.def(
      "cut_regions",
      [](const py::array& images, const Array<size_t>& corners, std::pair<size_t, size_t> sides) {
        require(corners.ndim() == 2 && extent(corners, 1) == 3, "expected (image, row, column)");
        const View view = as_view(images);
        const Shape size = as_shape(sides);
        std::vector<Corner> places;
        for (const size_t* at = corners.data(); places.size() < extent(corners, 0); at += 3)
          places.push_back({at[0], at[1], at[2]});
        return with_type(view.type, [&]<class Pixel>(Pixel) -> py::array {
          return compute<Pixel>({places.size(), size.rows, size.columns},
                                [&](std::span<Pixel> out) {
                                  cut_regions(view, places, size, std::as_writable_bytes(out));
                                });
        });
      },
      "images"_a, "corners"_a, "size"_a);

  module.def(
      "insert_signal",
      [](const py::array& images, const Array<double>& signal, bool precise, unsigned threads) {
        const View view = as_view(images);
        const auto added = as_span(signal);
        const auto as = [&]<class Out>(Out) -> py::array {
          return compute<Out>(
              {view.count, view.shape.rows, view.shape.columns},
              [&](std::span<Out> out) { insert_signal(view, added, out, threads); });
        };
        return precise ? as(double{}) : as(float{});
      },
      "images"_a, "signal"_a, "precise"_a, "threads"_a);

  module.def(
      "remove_level",
      [](const py::array& images, const std::optional<Array<std::uint8_t>>& inside,
         unsigned threads) {
        const View view = as_view(images);
        const auto mask = inside ? as_span(*inside) : std::span<const std::uint8_t>();
        return compute<double>(
            {view.count, view.shape.rows, view.shape.columns},
            [&](std::span<double> out) { remove_level(view, mask, out, threads); });
      },
      "images"_a, "inside"_a, "threads"_a);
}

}  // namespace dprime::bindings
