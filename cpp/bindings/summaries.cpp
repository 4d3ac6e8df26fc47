#include "dprime/summaries.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"

namespace dprime::bindings {

void register_summaries(py::module_& module) {
  module.def(
      "summarise",
      [](const py::array& images, double scale, unsigned threads) {
        const View view = as_view(images);
        const Shape small = thumbnail_shape(view.shape);
        py::array_t<double> moments(std::vector<size_t>{view.count, 2});
        py::array_t<double> mean(std::vector<size_t>{view.shape.rows, view.shape.columns});
        const auto of_each = as_output(moments), of_all = as_output(mean);
        const auto thumbnails = compute<float>(
            {view.count, small.rows, small.columns},
            [&](std::span<float> out) { summarise(view, scale, of_each, out, of_all, threads); });
        return py::make_tuple(moments, thumbnails, mean);
      },
      "images"_a, "scale"_a, "threads"_a);

  module.def(
      "fingerprint",
      [](const std::vector<py::array>& classes, const Array<std::uint16_t>& order,
         unsigned threads) {
        std::vector<Stack> stacks;
        size_t count = 0;
        for (const py::array& each : classes) count += stacks.emplace_back(as_stack(each)).count;
        require(count > 0, "expected thumbnails");
        const size_t size = detail_size(thumbnail_shape(stacks[0].shape));
        py::array_t<float> detail(std::vector<size_t>{count, size});
        const auto of_each = as_output(detail);
        const auto listed = as_span(order);
        const auto cosines = compute<float>({count, listed.size()}, [&](std::span<float> out) {
          fingerprint(stacks, listed, out, of_each, threads);
        });
        return py::make_tuple(cosines, detail);
      },
      "classes"_a, "order"_a, "threads"_a);

  module.def(
      "lagged_products",
      [](const Array<double>& rows, size_t lags) {
        require(rows.ndim() == 2, "expected a table");
        const Shape shape{extent(rows, 0), extent(rows, 1)};
        return compute<double>({shape.rows, lags}, [&](std::span<double> out) {
          lagged_products(rows.data(), shape, lags, out);
        });
      },
      "rows"_a, "lags"_a);
}

}  // namespace dprime::bindings
