// Plain views of image stacks: all that the core knows of its caller's arrays.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace dprime {

using std::size_t;

enum class PixelType { uint8, int16, uint16, float32, float64 };

// Calls `body` with a value of the C++ type that `type` names.
template <class Body>
decltype(auto) with_type(PixelType type, Body&& body) {
  switch (type) {
    case PixelType::uint8: return body(std::uint8_t{});
    case PixelType::int16: return body(std::int16_t{});
    case PixelType::uint16: return body(std::uint16_t{});
    case PixelType::float32: return body(float{});
    default: return body(double{});
  }
}

template <class Pixel>
constexpr PixelType pixel_type() {
  if constexpr (std::is_same_v<Pixel, std::uint8_t>)
    return PixelType::uint8;
  else if constexpr (std::is_same_v<Pixel, std::int16_t>)
    return PixelType::int16;
  else if constexpr (std::is_same_v<Pixel, std::uint16_t>)
    return PixelType::uint16;
  else if constexpr (std::is_same_v<Pixel, float>)
    return PixelType::float32;
  else {
    static_assert(std::is_same_v<Pixel, double>, "the core has no such type of pixel");
    return PixelType::float64;
  }
}

inline size_t size_of(PixelType type) {
  return with_type(type, [](auto pixel) { return sizeof pixel; });
}

struct Shape {
  size_t rows = 0;
  size_t columns = 0;

  size_t pixels() const { return rows * columns; }
  size_t half_columns() const { return columns / 2 + 1; }
  bool operator==(const Shape&) const = default;
};

// Images at any strides, such as a box within larger ones, or a stack that is flipped.
struct View {
  const void* data;
  PixelType type;
  size_t count;
  Shape shape;
  std::array<std::ptrdiff_t, 3> strides = packed_strides();  // in bytes

  std::array<std::ptrdiff_t, 3> packed_strides() const {
    const auto bytes = [&](size_t pixels) { return std::ptrdiff_t(pixels * size_of(type)); };
    return {bytes(shape.pixels()), bytes(shape.columns), bytes(1)};
  }
  bool is_contiguous() const { return strides == packed_strides(); }
};

// `count` contiguous images in row-major order.
struct Stack {
  const void* data = nullptr;
  PixelType type = PixelType::float64;
  size_t count = 0;
  Shape shape;

  operator View() const { return {data, type, count, shape}; }
  size_t size() const { return count * shape.pixels(); }
  const void* at(size_t pixel) const {
    return static_cast<const char*>(data) + pixel * size_of(type);
  }
  Stack slice(size_t first, size_t length) const {
    return {at(first * shape.pixels()), type, length, shape};
  }
};

// Kernels notice NaN and infinity as a by-product; finding the place is left to the caller.
struct NonFinite : std::domain_error {
  NonFinite() : std::domain_error("a value is NaN or infinite") {}
};

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
void require_size(std::span<T> values, size_t size) {
  require(values.size() == size, "an array has the wrong size");
}

// The whole images that a vector holds.
template <class Pixel>
Stack stack_of(const std::vector<Pixel>& pixels, Shape shape) {
  require(shape.pixels() > 0 && pixels.size() % shape.pixels() == 0, "expected whole images");
  return {pixels.data(), pixel_type<Pixel>(), pixels.size() / shape.pixels(), shape};
}

constexpr size_t ceil_div(size_t value, size_t step) { return (value + step - 1) / step; }
constexpr size_t round_up(size_t value, size_t step) { return ceil_div(value, step) * step; }

}  // namespace dprime
