#pragma once

#include <functional>
#include <optional>

#include "buffer.hpp"
#include "kernels/table.hpp"

namespace dprime {

// Templates, made ready for images of one type and shape. Any thread may use them.
class Bank {
 public:
  Bank(PixelType type, Shape images, Stack templates);

  // Folded templates cost nothing to set up for each block.
  bool is_folded() const { return folded_.has_value(); }
  // For at most kImageBlock images.
  void correlate(const Stack& block, Buffer<char>& scratch, double* out) const;

 private:
  const Stack templates_;
  std::optional<FoldedBank> folded_;
  Buffer<float> packed_;
  Buffer<double> sums_;
};

// `correlate`, which also shows each block of images to `inspect` while it is in cache.
void correlate_blocks(View images, Stack templates, double* out, unsigned threads,
                      const std::function<void(const Stack&)>& inspect);

}  // namespace dprime
