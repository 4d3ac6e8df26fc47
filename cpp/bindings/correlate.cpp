#include "dprime/correlate.hpp"

#include "arrays.hpp"

namespace dprime::bindings {

void register_correlate(py::module_& module) {
  module.def(
      "correlate",
      [](const py::array& images, const py::array& templates, unsigned threads) {
        const View stack = as_view(images);
        const Stack bank = as_stack(templates);
        return compute<double>({stack.count, bank.count}, [&](std::span<double> out) {
          correlate(stack, bank, out, threads);
        });
      },
      "images"_a, "templates"_a, "threads"_a);
}

}  // namespace dprime::bindings
