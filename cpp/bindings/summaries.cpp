#include "dprime/summaries.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "dprime/fingerprints.hpp"

namespace dprime::bindings {
namespace {

// The scale, the sampled rows and the step along them, and the corner and the sides of the box.
using Wanted = std::tuple<double, Array<size_t>, size_t, size_t, std::pair<size_t, size_t>>;

// The arrays of the thumbnails, the samples and the steps are appended to `arrays`.
Traces traces_of(const View& view, const Wanted& wanted, std::vector<py::array_t<float>>& arrays) {
  const auto& [scale, rows, every, corner, sides] = wanted;
  const Shape small = thumbnail_shape(view.shape), box = as_shape(sides);
  require(box.pixels() > 0 && every > 0, "the box and the sample must have pixels");
  const auto add = [&](std::initializer_list<size_t> shape) {
    return as_output(arrays.emplace_back(allocate<float>(shape)));
  };
  return {scale,
          add({view.count, small.rows, small.columns}),
          as_span(rows),
          every,
          add({view.count, as_span(rows).size() * ceil_div(view.shape.columns, every)}),
          corner,
          box,
          add({view.count, (box.rows - 1) * (box.columns - 1)})};
}

void register_fingerprints(py::module_& module) {
  py::class_<Fingerprints>(module, "Fingerprints")
      .def(py::init([](const std::vector<py::array>& classes, const Array<size_t>& order,
                       const std::vector<size_t>& widths, unsigned threads) {
             std::vector<Stack> stacks;
             for (const py::array& each : classes) stacks.push_back(as_stack(each));
             const auto ranked = as_span(order);
             const WithoutGil unlocked;
             return std::make_unique<Fingerprints>(stacks, ranked, widths, threads);
           }),
           "classes"_a, "order"_a, "widths"_a, "threads"_a)
      .def_property_readonly("band_sizes", &Fingerprints::band_sizes)
      .def(
          "correlate",
          [](const Fingerprints& prints, const Array<size_t>& rows, unsigned threads) {
            const auto ranks = as_span(rows);
            return compute<float>(
                {prints.band_sizes().size(), ranks.size(), prints.count()},
                [&](std::span<float> out) { prints.correlate(ranks, out, threads); });
          },
          "rows"_a, "threads"_a)
      // Gives rows of (first, second, band), and their correlations.
      .def(
          "alike",
          [](const Fingerprints& prints, size_t reach, const Array<double>& least,
             unsigned threads) {
            const auto bounds = as_span(least);
            std::vector<Likeness> found;
            {
              const WithoutGil unlocked;
              found = prints.alike(reach, bounds, threads);
            }
            auto pairs = allocate<std::int64_t>({found.size(), 3});
            auto correlations = allocate<double>({found.size()});
            std::int64_t* pair = pairs.mutable_data();
            double* correlation = correlations.mutable_data();
            for (const Likeness& each : found) {
              for (const size_t value : {each.first, each.second, each.band})
                *pair++ = static_cast<std::int64_t>(value);
              *correlation++ = each.correlation;
            }
            return py::make_tuple(pairs, correlations);
          },
          "reach"_a, "least"_a, "threads"_a);
}

}  // namespace

void register_summaries(py::module_& module) {
  register_fingerprints(module);

  module.def(
      "survey",
      [](const py::array& images, const std::optional<py::array>& templates,
         const std::optional<Wanted>& wanted, unsigned threads) {
        const View view = as_view(images);
        const Stack bank = templates ? as_stack(*templates) : Stack{};
        std::vector<py::array_t<float>> arrays;
        const Traces traces = wanted ? traces_of(view, *wanted, arrays) : Traces{};
        auto mean = allocate<double>({view.shape.rows, view.shape.columns});
        auto responses = allocate<double>({view.count, bank.count});
        Survey out{{}, as_output(mean), bank, as_output(responses), wanted ? &traces : nullptr};
        const auto moments = compute<double>({view.count, 2}, [&](std::span<double> own) {
          out.moments = own;
          survey(view, out, threads);
        });
        return py::make_tuple(moments, mean, responses, arrays);
      },
      "images"_a, "templates"_a, "traces"_a, "threads"_a);

  module.def(
      "pixel_moments",
      [](const py::array& images, unsigned threads) {
        const View view = as_view(images);
        auto mean = allocate<double>({view.shape.rows, view.shape.columns});
        const auto means = as_output(mean);
        const auto variance = compute<double>(
            {view.shape.rows, view.shape.columns},
            [&](std::span<double> out) { pixel_moments(view, means, out, threads); });
        return py::make_tuple(mean, variance);
      },
      "images"_a, "threads"_a);

  module.def(
      "lagged_products",
      [](const py::array& rows, size_t lags) {
        const Stack table = as_stack(rows);
        auto sums = allocate<double>({lags});
        const auto plain = as_output(sums);
        const auto squares = compute<double>(
            {lags}, [&](std::span<double> out) { lagged_products(table, plain, out); });
        return py::make_tuple(sums, squares);
      },
      "rows"_a, "lags"_a);
}

}  // namespace dprime::bindings
