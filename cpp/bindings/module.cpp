#include "arrays.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace dprime::bindings;
  register_runtime(module);
  register_noise(module);
  register_fourier(module);
  register_correlate(module);
  register_observer(module);
  register_regions(module);
  register_summaries(module);
  register_spectrum(module);
  register_scan(module);
  register_display(module);
  register_roc(module);
  register_ct(module);
}
