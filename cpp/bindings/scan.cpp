#include "dprime/scan.hpp"

#include "arrays.hpp"

namespace dprime::bindings {

void register_scan(py::module_& module) {
  module.def(
      "scan",
      [](const py::array& images, const Array<double>& weights, const Array<std::uint8_t>& allowed,
         size_t marks, double separation, unsigned threads) {
        require(weights.ndim() == 2, "the template must be 2-D");
        const Stack stack = as_stack(images);
        const Scan what{{extent(weights, 0), extent(weights, 1)},
                        as_span(weights),
                        as_span(allowed),
                        marks,
                        separation};
        static_assert(sizeof(Mark) == 3 * sizeof(double));
        return compute<double>({stack.count, marks, 3}, [&](std::span<double> out) {
          scan(stack, what, {reinterpret_cast<Mark*>(out.data()), out.size() / 3}, threads);
        });
      },
      "images"_a, "weights"_a, "allowed"_a, "marks"_a, "separation"_a, "threads"_a);
}

}  // namespace dprime::bindings
