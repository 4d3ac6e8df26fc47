#include "dprime/ct.hpp"

#include "arrays.hpp"

namespace dprime::bindings {

void register_ct(py::module_& module) {
  module.def(
      "reconstruct",
      [](const py::array& sinograms, size_t size, double ray_spacing, const Array<double>& kernel,
         unsigned threads) {
        const Stack stack = as_stack(sinograms);
        const Reconstruction settings{size, ray_spacing, as_span(kernel)};
        const auto run = [&]<class Real>(Real) -> py::array {
          return compute<Real>({stack.count, size, size}, [&](std::span<Real> out) {
            reconstruct(stack, settings, out, threads);
          });
        };
        return stack.type == PixelType::float32 ? run(float{}) : run(double{});
      },
      "sinograms"_a, "size"_a, "ray_spacing"_a, "kernel"_a, "threads"_a);
}

}  // namespace dprime::bindings
