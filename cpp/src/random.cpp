#include "dprime/random.hpp"

#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {

std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key) {
  kernels().philox(counter.data(), key);
  return counter;
}

void white_noise(Sequence first, size_t count, size_t pixels, std::span<float> out,
                 unsigned threads) {
  require_size(out, count * pixels);
  require(pixels <= size_t{1} << 33, "an image of noise may have at most 2^33 pixels");
  if (pixels == 0) return;
  const size_t step = std::max<size_t>(1, (1 << 16) / pixels);
  threads = worthwhile(threads, static_cast<double>(count * pixels));
  for_blocks(count, step, threads, [&](size_t begin, size_t length) {
    for (size_t i = begin; i < begin + length; ++i)
      kernels().normals({first.seed, first.image + i, first.stream}, 0, pixels, nullptr,
                        out.data() + i * pixels);
  });
}

}  // namespace dprime
