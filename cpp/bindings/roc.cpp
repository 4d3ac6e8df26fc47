#include "dprime/roc.hpp"

#include "arrays.hpp"

namespace dprime::bindings {
namespace {

Scores as_scores(const Array<double>& present, const Array<double>& absent) {
  require(present.ndim() == 2 && absent.ndim() == 2 && present.shape(0) == absent.shape(0),
          "expected two arrays of (rows, scores) with the same rows");
  return {present.data(), absent.data(), extent(present, 0), extent(present, 1), extent(absent, 1)};
}

}  // namespace

void register_roc(py::module_& module) {
  module.def(
      "roc_area",
      [](const Array<double>& present, const Array<double>& absent, unsigned threads) {
        const Scores scores = as_scores(present, absent);
        return compute<double>({scores.rows},
                               [&](std::span<double> out) { roc_area(scores, out, threads); });
      },
      "present"_a, "absent"_a, "threads"_a);

  module.def(
      "roc_placements",
      [](const Array<double>& present, const Array<double>& absent, unsigned threads) {
        const Scores scores = as_scores(present, absent);
        py::array_t<double> of_absent({scores.rows, scores.n_absent});
        const auto second = as_output(of_absent);
        const auto of_present = compute<double>(
            {scores.rows, scores.n_present},
            [&](std::span<double> first) { roc_placements(scores, first, second, threads); });
        return py::make_tuple(of_present, of_absent);
      },
      "present"_a, "absent"_a, "threads"_a);
}

}  // namespace dprime::bindings
