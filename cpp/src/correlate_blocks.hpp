#pragma once

#include <functional>

#include "dprime/stack.hpp"

namespace dprime {

// `correlate`, which also shows each block of images to `inspect` while it is in cache.
void correlate_blocks(View images, Stack templates, double* out, unsigned threads,
                      const std::function<void(const Stack&)>& inspect);

}  // namespace dprime
