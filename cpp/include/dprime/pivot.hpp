// Exact confidence limits for d', by inverting the distribution of its estimate.
#pragma once

namespace dprime {

enum class Distribution {
  noncentral_f,  // of weights that were fitted to two classes (Wunderlich and others, 2015)
  noncentral_t,  // of one fixed template
  chi_square,    // of a known signal, whose response has no error
};

// A sample d' of normal responses, with what its limits need.
struct Pivot {
  Distribution distribution = Distribution::noncentral_f;
  double estimate = 0;     // the plug-in d'
  double df = 1;           // of the covariance
  double residual_df = 1;  // what the fit of the weights leaves of them
  double scale = 0;        // the variance of the mean difference, over that of one image
  double dimensions = 1;   // of that difference's error

  // The value that the true d' lies below with this confidence. At 0.5 it is median-unbiased.
  double limit(double probability) const;
};

}  // namespace dprime
