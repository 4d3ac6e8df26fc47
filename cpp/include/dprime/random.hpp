// Counter-based Gaussian noise: a value depends on where it is, not on what was drawn before.
#pragma once

#include <array>

#include "dprime/stack.hpp"

namespace dprime {

// Raised whenever a seed is made to give other values.
inline constexpr int kGeneratorVersion = 1;

// Names one endless sequence of normals.
struct Sequence {
  std::uint64_t seed = 0;
  std::uint64_t image = 0;
  std::uint32_t stream = 0;
};

// Philox4x32-10, by the same vector code that the normals use.
std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key);

// Fills `count` images of `pixels` unit normals, beginning with image `first.image`.
void white_noise(Sequence first, size_t count, size_t pixels, std::span<float> out,
                 unsigned threads);

}  // namespace dprime
