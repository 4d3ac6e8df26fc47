// The trapezoidal ROC area. A tie between the classes counts one half.
#pragma once

#include "dprime/stack.hpp"

namespace dprime {

// `rows` independent samples: present[rows][n_present] and absent[rows][n_absent].
struct Scores {
  const double* present = nullptr;
  const double* absent = nullptr;
  size_t rows = 0;
  size_t n_present = 0;
  size_t n_absent = 0;
};

void roc_area(Scores scores, std::span<double> areas, unsigned threads);

// For each score, the share of the other class against which it is ranked correctly.
void roc_placements(Scores scores, std::span<double> present, std::span<double> absent,
                    unsigned threads);

}  // namespace dprime
