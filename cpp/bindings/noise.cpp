#include <pybind11/stl.h>

#include "arrays.hpp"
#include "dprime/fields.hpp"
#include "dprime/textures.hpp"
#include "dprime/volumes.hpp"

namespace dprime::bindings {

void register_noise(py::module_& module) {
  using Sides = std::pair<size_t, size_t>;
  using std::uint32_t, std::uint64_t;
  module.attr("GENERATOR_VERSION") = kGeneratorVersion;
  module.def("philox", philox, "counter"_a, "key"_a);

  module.def(
      "white_noise",
      [](size_t count, size_t pixels, uint64_t seed, uint64_t start, uint32_t stream,
         unsigned threads) {
        return compute<float>({count, pixels}, [&](std::span<float> out) {
          white_noise({seed, start, stream}, count, pixels, out, threads);
        });
      },
      "count"_a, "pixels"_a, "seed"_a, "start"_a, "stream"_a, "threads"_a);

  py::class_<FieldGenerator>(module, "FieldGenerator")
      .def(py::init([](Sides crop, Sides grid, const Array<double>& power, Sides parent,
                       const Array<double>& low_power) {
             require(low_power.ndim() == 2, "the low modes' power must be 2-D");
             const Shape modes{extent(low_power, 0), extent(low_power, 1)};
             const WithoutGil unlocked;
             return FieldGenerator(as_shape(crop), {as_shape(grid), as_span(power)},
                                   {as_shape(parent), modes, as_span(low_power)});
           }),
           "crop"_a, "grid"_a, "power"_a, "parent"_a, "low_power"_a)
      .def(
          "sample",
          [](const FieldGenerator& self, size_t count, uint64_t seed, uint64_t start,
             uint32_t stream, unsigned threads) {
            return compute<float>({count, self.shape().rows, self.shape().columns},
                                  [&](std::span<float> out) {
                                    self.sample({seed, start, stream}, count, out, threads);
                                  });
          },
          "count"_a, "seed"_a, "start"_a, "stream"_a, "threads"_a);

  using Three = std::array<size_t, 3>;
  py::class_<VolumeGenerator>(module, "VolumeGenerator")
      .def(py::init([](Three crop, Three grid, const Array<double>& power) {
             const auto as_volume = [](Three sides) {
               require(sides[0] <= 1 << 15, "a volume may have at most 2^15 slices");
               return VolumeShape{sides[0], as_shape({sides[1], sides[2]})};
             };
             const WithoutGil unlocked;
             return VolumeGenerator(as_volume(crop), as_volume(grid), as_span(power));
           }),
           "crop"_a, "grid"_a, "power"_a)
      .def(
          "sample",
          [](const VolumeGenerator& self, size_t count, uint64_t seed, uint64_t start,
             uint32_t stream, unsigned threads) {
            const auto [slices, plane] = self.shape();
            return compute<float>({count, slices, plane.rows, plane.columns},
                                  [&](std::span<float> out) {
                                    self.sample({seed, start, stream}, count, out, threads);
                                  });
          },
          "count"_a, "seed"_a, "start"_a, "stream"_a, "threads"_a);

  module.def(
      "lumpy_fields",
      [](Sides shape, std::array<double, 4> lumps, size_t count, uint64_t seed, uint64_t start,
         uint32_t stream, unsigned threads) {
        return compute<float>({count, shape.first, shape.second}, [&](std::span<float> out) {
          lumpy_fields({seed, start, stream}, count, as_shape(shape),
                       {lumps[0], lumps[1], lumps[2], lumps[3]}, out, threads);
        });
      },
      "shape"_a, "lumps"_a, "count"_a, "seed"_a, "start"_a, "stream"_a, "threads"_a);

  module.def(
      "poisson_counts",
      [](const Array<float>& means, uint64_t seed, uint64_t start, uint32_t stream,
         unsigned threads) {
        require(means.ndim() == 2, "expected the means as (images, pixels)");
        const size_t count = extent(means, 0), pixels = extent(means, 1);
        return compute<float>({count, pixels}, [&](std::span<float> out) {
          poisson_counts({seed, start, stream}, means.data(), count, pixels, out, threads);
        });
      },
      "means"_a, "seed"_a, "start"_a, "stream"_a, "threads"_a);
}

}  // namespace dprime::bindings
