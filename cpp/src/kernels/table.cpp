// Compiled once for each instruction set, into the namespace DPRIME_LEVEL. The kernels call no
// inline function from outside that namespace: the linker would keep one copy of it for all levels,
// and that copy might use instructions that the processor lacks.
#include "back_project.hpp"
#include "correlate.hpp"
#include "fingerprints.hpp"
#include "folded.hpp"
#include "lines.hpp"
#include "maxima.hpp"
#include "modes.hpp"
#include "normals.hpp"
#include "ramps.hpp"
#include "ranks.hpp"
#include "sums.hpp"
#include "survey.hpp"
#include "trends.hpp"

namespace dprime::DPRIME_LEVEL {

template <class Real>
constexpr RealKernels<Real> kRealKernels{
    .pair_rows = pair_rows<Real>,
    .unpair_rows = unpair_rows<Real>,
    .lines_to_columns = lines_to_columns<Real>,
    .columns_to_lines = columns_to_lines<Real>,
    .multiply_real = multiply_real<Real>,
    .multiply_complex = multiply_complex<Real>,
    .detrend = detrend<Real>,
    .add_power = add_power<Real>,
    .add_moments = add_moments<Real>,
    .add_lagged_products = add_lagged_products<Real>,
    .place_of_largest = place_of_largest<Real>,
    .back_project = back_project<Real>,
};

extern const Kernels table{
    .float32 = kRealKernels<float>,
    .float64 = kRealKernels<double>,
    .philox = philox_once,
    .normals = normals,
    .multiply_panel = multiply_panel,
    .add_mirrored = add_mirrored,
    .correlate = correlate,
    .fold_templates = fold_templates,
    .correlate_folded = correlate_folded,
    .survey = survey,
    .trace = trace,
    .sum_of = sum_of,
    .add_images = add_images,
    .add_deviations = add_deviations,
    .lanes = kBlock,
    .fingerprint = fingerprint,
    .amplitudes_to_detail = amplitudes_to_detail,
    .standardise = standardise,
    .correlate_lanes = correlate_lanes,
    .widen = widen,
    .narrow = narrow,
    .ramp_doubles = ramp_doubles,
    .weigh_greys = weigh_greys,
    .ramp_integers = ramp_integers,
    .count_outside = count_outside,
    .extend_range = extend_range,
    .assign_buckets = assign_buckets,
    .total_wins = total_wins,
    .each_wins = each_wins,
};

}  // namespace dprime::DPRIME_LEVEL
