#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "dprime/correlate.hpp"
#include "dprime/fourier.hpp"
#include "samples.hpp"

using namespace dprime;
using namespace dprime::test;

TEST_CASE("many callers plan, share and evict FFTs at once") {
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> callers;
    for (size_t caller = 0; caller < 6; ++caller)
      callers.emplace_back([&, caller] {
        for (size_t side = 2; side < 100; ++side) {
          const Shape shape{side, 2 + (side * (caller + 1)) % 50};
          const auto image = sample<float>(shape.pixels(), 1);
          std::vector<float> ones(shape.rows * shape.half_columns(), 1), out(image.size());
          filter_images<float>(stack_of(image, shape), {ones.data(), false}, out, 2);
          wrong += !(largest_gap(out, image) < 1e-3);
        }
      });
  }
  CHECK(wrong == 0);
}

TEST_CASE("a worker's exception reaches the caller") {
  const Shape shape{64, 64};
  auto images = sample<float>(2000 * shape.pixels(), 2);
  const auto weights = sample<float>(shape.pixels(), 3);
  images.back() = INFINITY;
  std::vector<double> out(2000);
  CHECK_THROWS_AS(correlate(stack_of(images, shape), stack_of(weights, shape), out, 4), NonFinite);
}
