#include "dprime/observer.hpp"

#include <pybind11/stl.h>

#include <algorithm>

#include "arrays.hpp"
#include "dprime/correlate.hpp"
#include "dprime/map.hpp"

namespace dprime::bindings {
namespace {

Distribution distribution_named(const std::string& name) {
  if (name == "noncentral F") return Distribution::noncentral_f;
  if (name == "noncentral t") return Distribution::noncentral_t;
  require(name == "chi-square", "expected noncentral F, noncentral t or chi-square");
  return Distribution::chi_square;
}

// Whether the weights are fitted, and the static and the induced internal noise.
using Rule = std::tuple<bool, double, double>;

Decision decision_of(size_t channels, const Rule& rule) {
  return {channels, std::get<0>(rule), std::get<1>(rule), std::get<2>(rule)};
}

View set_of(View view, size_t set, size_t sets) {
  view.count /= sets;
  view.data =
      static_cast<const char*>(view.data) + view.strides[0] * std::ptrdiff_t(set * view.count);
  return view;
}

bool is_masked(View absent, View present) {
  const auto varying = varying_pixels(absent, present);
  return std::find(varying.begin(), varying.end(), 0) != varying.end();
}

py::array_t<double> square(const std::vector<double>& values, size_t side) {
  return py::array_t<double>({values.empty() ? 0 : side, side}, values.data());
}

}  // namespace

void register_observer(py::module_& module) {
  py::register_exception<Blank>(module, "BlankError", PyExc_ValueError);
  module.attr("FEWEST_PIXELS") = kFewestPixels;
  module.def("joint_df", joint_df, "first"_a, "second"_a, "channels"_a);

  module.def(
      "pivot_limit",
      [](const std::string& distribution, double estimate, double df, double residual_df,
         double scale, double dimensions, double probability) {
        return Pivot{distribution_named(distribution), estimate, df, residual_df, scale, dimensions}
            .limit(probability);
      },
      "distribution"_a, "estimate"_a, "df"_a, "residual_df"_a, "scale"_a, "dimensions"_a,
      "probability"_a);

  module.def(
      "pooled",
      [](const std::vector<std::tuple<Array<double>, double, double>>& given, size_t channels) {
        std::vector<Residuals> classes;
        for (const auto& [rows, weight, df] : given) classes.push_back({as_span(rows), weight, df});
        const Pooled pooled(classes, channels);
        return py::make_tuple(square(pooled.covariance, channels),
                              square(pooled.whitening, channels), pooled.noisiness, pooled.df);
      },
      "classes"_a, "channels"_a);

  module.def(
      "varying_pixels",
      [](const py::array& absent, const py::array& present) {
        const View first = as_view(absent), second = as_view(present);
        return compute<bool>({first.shape.rows, first.shape.columns}, [&](std::span<bool> out) {
          std::ranges::copy(varying_pixels(first, second), out.begin());
        });
      },
      "absent"_a, "present"_a);

  module.def(
      "d_primes_of_responses",
      [](const Array<double>& absent, const Array<double>& present, bool inserted, const Rule& rule,
         unsigned threads) {
        require(absent.ndim() == 3, "expected responses of (sets, images, channels)");
        const Responses responses{as_span(absent), as_span(present), extent(absent, 0), inserted};
        const Decision decision = decision_of(extent(absent, 2), rule);
        return compute<double>({responses.sets}, [&](std::span<double> out) {
          d_primes(responses, decision, out, threads);
        });
      },
      "absent"_a, "present"_a, "inserted"_a, "rule"_a, "threads"_a);

  py::class_<DetectabilityMap>(module, "DetectabilityMap")
      .def(py::init([](std::pair<size_t, size_t> shape, const py::array& templates, bool precise) {
             return std::make_unique<DetectabilityMap>(as_shape(shape), as_stack(templates),
                                                       precise);
           }),
           "shape"_a, "templates"_a, "precise"_a)
      .def(
          "add",
          [](DetectabilityMap& map, const py::array& scans, unsigned threads) {
            const Stack stack = as_stack(scans);
            const WithoutGil unlocked;
            map.add(stack, threads);
          },
          "scans"_a, "threads"_a)
      .def(
          "d_primes",
          [](DetectabilityMap& map, const Array<double>& signal, const Rule& rule,
             unsigned threads) {
            const auto responses = as_span(signal);
            return compute<double>(
                {map.places().rows, map.places().columns}, [&](std::span<double> out) {
                  map.d_primes(responses, decision_of(responses.size(), rule), out, threads);
                });
          },
          "signal"_a, "rule"_a, "threads"_a);

  // A set is NaN if it has no estimate or, where `unmasked` is asked for, if it has a mask. Returns
  // the number of such sets too.
  module.def(
      "d_primes",
      [](const py::array& absent, const py::array& present, bool inserted, size_t sets,
         const py::array& templates, const Rule& rule, bool unmasked, unsigned threads) {
        const View first = as_view(absent), second = as_view(present);
        const Stack bank = as_stack(templates);
        require(sets > 0 && sets <= first.count, "expected images for each set");
        size_t missing = 0;
        const auto found = compute<double>({sets}, [&](std::span<double> out) {
          const std::vector<double> without = respond(first, bank, threads);
          std::vector<double> with(inserted ? second.count * bank.count : 0);
          if (inserted)  // a signal may be flat
            correlate(second, bank, with, threads);
          else
            with = respond(second, bank, threads);
          d_primes({without, with, sets, inserted}, decision_of(bank.count, rule), out, threads);
          for (size_t set = 0; set < sets; ++set) {
            if (unmasked && !inserted &&
                is_masked(set_of(first, set, sets), set_of(second, set, sets)))
              out[set] = NAN;
            missing += std::isnan(out[set]);
          }
        });
        return py::make_tuple(found, missing);
      },
      "absent"_a, "present"_a, "inserted"_a, "sets"_a, "templates"_a, "rule"_a, "unmasked"_a,
      "threads"_a);
}

}  // namespace dprime::bindings
