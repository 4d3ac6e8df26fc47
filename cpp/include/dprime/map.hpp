// The d' of an inserted signal at every place of repeated scans.
#pragma once

#include <memory>
#include <span>

#include "dprime/observer.hpp"

namespace dprime {

// Takes the scans in any batches. Neither its memory nor its bits depend on them.
class DetectabilityMap {
 public:
  // The float64 `templates` have unit energy. The sums are in double precision if `precise`.
  DetectabilityMap(Shape scan, Stack templates, bool precise);
  ~DetectabilityMap();

  // Those at which the templates lie wholly inside a scan.
  Shape places() const { return places_; }
  void add(Stack scans, unsigned threads);
  // `signal` has the templates' responses to it. A place without noise gets NaN.
  void d_primes(std::span<const double> signal, const Decision& decision, std::span<double> out,
                unsigned threads);

  struct Sums;

 private:
  Shape places_;
  std::unique_ptr<Sums> sums_;
};

}  // namespace dprime
