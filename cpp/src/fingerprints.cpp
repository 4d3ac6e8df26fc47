#include "dprime/fingerprints.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "buffer.hpp"
#include "dprime/summaries.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

static_assert(kThumbnailSide == kPanel);
using std::numbers::pi;

constexpr double kWorthABand = 1.5;  // the least ratio of all the coefficients to those of a band
constexpr double kNoSpread = 1e-5;   // a coefficient's rounding error, beside the largest
constexpr size_t kSpan = 256;        // images that are compared with their neighbours at once
constexpr size_t kCachedBlocks = 4;  // of rows, that meet each block of columns together
constexpr size_t kWidestBlock = 16;
constexpr double kNanosecondsPerFeature = 1, kNanosecondsPerProduct = 0.01;

double cosine_mode(size_t mode, size_t place, size_t side) {
  return 2 * std::cos(pi * mode * (place + 0.5) / side);
}

// Gently tapered.
double fourier_mode(size_t mode, size_t place, size_t side) {
  const double angle = pi * ((mode + 1) / 2) * (2.0 * place + 1 - side) / side;
  return std::sqrt(std::sin(pi * (place + 0.5) / side)) *
         (mode % 2 ? std::sin(angle) : std::cos(angle));
}

LineModes modes_along(size_t side, double (*mode_at)(size_t, size_t, size_t)) {
  LineModes modes{};
  for (size_t mode = 0; mode < side; ++mode)
    for (size_t place = 0; 2 * place < side; ++place)  // a middle place is added twice
      modes.weights[mode % 2][place][mode / 2] =
          static_cast<float>(mode_at(mode, place, side) / (2 * place + 1 == side ? 2 : 1));
  return modes;
}

// The places of the cosine coefficients in a panel, from the lowest frequency but the mean.
std::vector<size_t> rising_frequencies(Shape shape) {
  std::vector<std::pair<size_t, size_t>> modes;
  for (size_t i = 1; i < shape.pixels(); ++i) {
    const size_t row = i / shape.columns, column = i % shape.columns;
    const size_t down = row * shape.columns, across = column * shape.rows;
    modes.emplace_back(down * down + across * across, row * kLanePitch + column);
  }
  std::ranges::sort(modes);
  std::vector<size_t> places;
  for (const auto& mode : modes) places.push_back(mode.second);
  return places;
}

std::vector<float> mean_of(const Stack& thumbnails) {
  std::vector<double> totals(thumbnails.shape.pixels());
  for (size_t first = 0; first < thumbnails.count; first += kSurveyed)
    kernels().add_images(thumbnails.slice(first, std::min(kSurveyed, thumbnails.count - first)),
                         totals.data());
  std::vector<float> mean;
  for (const double total : totals) mean.push_back(static_cast<float>(total / thumbnails.count));
  return mean;
}

Bands bands_of(std::span<const size_t> widths, size_t cosines, size_t detail) {
  Bands bands{};
  const auto add = [&](size_t start, size_t end) {
    bands.starts[bands.count] = start;
    bands.ends[bands.count++] = end;
  };
  if (cosines < widths.front()) return bands;
  for (const size_t width : widths)
    if (kWorthABand * static_cast<double>(width) < static_cast<double>(cosines)) add(0, width);
  add(0, cosines);
  if (cosines >= widths.back() && detail > 0) add(cosines, cosines + detail);
  return bands;
}

}  // namespace

// Blocks of [feature][lane]. The lanes past the last image are zero.
struct Fingerprints::Features {
  size_t count = 0, lanes = kernels().lanes, blocks = 0, pitch = 0;
  Bands bands{};
  Buffer<float> values;

  float* block(size_t index) const { return &values[index * pitch]; }

  // Calls worker()(block, totals) on each block, and gives the totals over all lanes.
  template <class Worker>
  std::vector<double> add_up(size_t size, unsigned threads, Worker worker) const {
    const Shares shares{blocks};
    std::vector<double> parts(shares.count * size), sums(size);
    run_workers(shares.count, threads, [&](Tasks& tasks) {
      Buffer<float> totals(size * lanes);
      auto work = worker();
      while (const auto share = tasks.next()) {
        totals.zero();
        for (size_t i = shares.first(*share); i < shares.first(*share + 1); ++i, tasks.poll())
          work(i, totals.data());
        for (size_t i = 0; i < size; ++i)
          parts[*share * size + i] =
              std::accumulate(&totals[i * lanes], totals.data() + (i + 1) * lanes, 0.f);
      }
    });
    for (size_t i = 0; i < parts.size(); ++i) sums[i % size] += parts[i];
    return sums;
  }

  // The sums of the cosines' squares, and then of the amplitudes.
  std::vector<double> transform(std::span<const Stack> classes, std::span<const size_t> order,
                                const FingerprintPlan& plan, size_t size, unsigned threads) const {
    std::vector<std::vector<float>> means;
    for (const Stack& each : classes) means.push_back(mean_of(each));
    return add_up(size, threads, [&] {
      Buffer<float> panels(3 * kPanel * kLanePitch * lanes);
      panels.zero();
      return [&, own = std::move(panels)](size_t index, float* totals) {
        const float *thumbnails[kWidestBlock], *centres[kWidestBlock];
        for (size_t lane = 0; lane < lanes; ++lane) {
          thumbnails[lane] = centres[lane] = means[0].data();
          if (index * lanes + lane >= count) continue;
          size_t image = order[index * lanes + lane], side = 0;
          while (image >= classes[side].count) image -= classes[side++].count;
          thumbnails[lane] = static_cast<const float*>(classes[side].slice(image, 1).data);
          centres[lane] = means[side].data();
        }
        kernels().fingerprint(thumbnails, centres, plan, own.data(), block(index), totals);
      };
    });
  }

  // Appends the standards of the detail, which takes the place of the amplitudes from `first`.
  void make_detail(size_t first, std::span<const double> totals, size_t next,
                   std::vector<Standard>& standards, unsigned threads) const {
    std::vector<float> gains;
    for (const double total : totals)
      gains.push_back(static_cast<float>(1 / std::max(total / count, 1e-20)));
    const size_t size = totals.size() - next;
    const std::vector<double> sums = add_up(size, threads, [&] {
      return [&](size_t index, float* own) {
        kernels().amplitudes_to_detail(block(index) + first * lanes, gains.data(), size, next, own);
      };
    });
    for (size_t i = 0; i < size; ++i)
      standards.push_back({first + i, static_cast<float>(sums[i] / count), 1});
  }

  // Calls found(row, first column, band, correlations) for each row and each block of columns.
  template <class Found>
  void compare(const float* rows, size_t row_count, size_t column_block, Found found) const {
    float tile[kMostBands * kWidestBlock * kWidestBlock];
    const size_t first = column_block * lanes, length = std::min(lanes, count - first);
    for (size_t top = 0; top < row_count; top += lanes, rows += pitch) {
      kernels().correlate_lanes(rows, block(column_block), bands, tile);
      for (size_t band = 0; band < bands.count; ++band)
        for (size_t row = 0; row < std::min(lanes, row_count - top); ++row)
          found(top + row, first, band, std::span(&tile[(band * lanes + row) * lanes], length));
    }
  }

  unsigned threads_for(size_t pairs, unsigned threads) const {
    return worthwhile(threads, kNanosecondsPerProduct * static_cast<double>(pairs * pitch / lanes));
  }
};

Fingerprints::Fingerprints(std::span<const Stack> classes, std::span<const size_t> order,
                           std::span<const size_t> widths, unsigned threads) {
  require(!classes.empty(), "expected thumbnails");
  require(!widths.empty() && widths.size() + 2 <= kMostBands && widths.front() >= kWidestBlock &&
              std::ranges::adjacent_find(widths, std::greater_equal()) == widths.end(),
          "expected a few rising widths, of 16 or more");
  const Shape shape = classes.front().shape;
  require(shape == thumbnail_shape(shape), "expected thumbnails");
  auto made = std::make_unique<Features>();
  Features& own = *made;
  features_ = std::move(made);
  for (const Stack& each : classes) {
    require(each.count > 0 && each.shape == shape && each.type == PixelType::float32,
            "expected like thumbnails");
    own.count += each.count;
  }
  require_size(order, own.count);
  require(*std::ranges::max_element(order) < own.count, "order must list the thumbnails");
  const std::vector<size_t> rising = rising_frequencies(shape);
  if (rising.size() < widths.front()) return;

  // The columns of a half spectrum, but for its first and its last.
  const size_t inner = std::max<size_t>(shape.half_columns(), 2) - 2;
  const FingerprintPlan plan{
      shape,
      rising.data(),
      rising.size(),
      inner,
      {modes_along(shape.rows, cosine_mode), modes_along(shape.columns, cosine_mode)},
      {modes_along(shape.rows, fourier_mode), modes_along(shape.columns, fourier_mode)}};
  const size_t size = plan.cosines + shape.rows * inner;
  own.blocks = ceil_div(own.count, own.lanes);
  own.pitch = (size + kMostBands) * own.lanes;
  own.values.reserve(own.blocks * own.pitch);
  threads = worthwhile(threads, kNanosecondsPerFeature * static_cast<double>(own.count * size));
  const std::vector<double> totals = own.transform(classes, order, plan, size, threads);

  std::vector<Standard> standards;
  const double largest = *std::max_element(totals.begin(), totals.begin() + plan.cosines);
  for (size_t i = 0; i < plan.cosines; ++i)
    if (totals[i] > kNoSpread * kNoSpread * largest)
      standards.push_back({i, 0, static_cast<float>(1 / std::sqrt(totals[i]))});
  own.bands = bands_of(widths, standards.size(), (shape.rows - 1) * inner);
  if (own.bands.count == 0) return;
  if (own.bands.starts[own.bands.count - 1] > 0)
    own.make_detail(plan.cosines, std::span(totals).subspan(plan.cosines), inner, standards,
                    threads);
  for_blocks(own.blocks, kCachedBlocks, threads, [&](size_t first, size_t length) {
    for (size_t i = first; i < first + length; ++i)
      kernels().standardise(own.block(i), standards.data(), own.bands);
  });
}

Fingerprints::~Fingerprints() = default;

size_t Fingerprints::count() const { return features_->count; }

std::vector<size_t> Fingerprints::band_sizes() const {
  const Bands& bands = features_->bands;
  std::vector<size_t> sizes;
  for (size_t i = 0; i < bands.count; ++i) sizes.push_back(bands.ends[i] - bands.starts[i]);
  return sizes;
}

void Fingerprints::correlate(std::span<const size_t> rows, std::span<float> out,
                             unsigned threads) const {
  const Features& own = *features_;
  require_size(out, own.bands.count * rows.size() * own.count);
  if (out.empty()) return;
  Buffer<float> packed(ceil_div(rows.size(), own.lanes) * own.pitch);
  packed.zero();
  const size_t used = (own.bands.ends[own.bands.count - 1] + own.bands.count) * own.lanes;
  for (size_t row = 0; row < rows.size(); ++row) {
    require(rows[row] < own.count, "rows must be ranks");
    const float* from = own.block(rows[row] / own.lanes) + rows[row] % own.lanes;
    float* to = &packed[row / own.lanes * own.pitch + row % own.lanes];
    for (size_t i = 0; i < used; i += own.lanes) to[i] = from[i];
  }
  threads = own.threads_for(rows.size() * own.count, threads);
  for_blocks(own.blocks, kCachedBlocks, threads, [&](size_t first, size_t length) {
    for (size_t block = first; block < first + length; ++block)
      own.compare(packed.data(), rows.size(), block,
                  [&](size_t row, size_t column, size_t band, std::span<float> values) {
                    std::ranges::copy(values,
                                      &out[(band * rows.size() + row) * own.count + column]);
                  });
  });
}

std::vector<Likeness> Fingerprints::alike(size_t reach, std::span<const double> least,
                                          unsigned threads) const {
  const Features& own = *features_;
  require_size(least, own.bands.count);
  if (least.empty()) return {};
  reach = std::min(reach, own.count);
  const size_t step = kCachedBlocks * own.lanes;
  std::vector<std::vector<Likeness>> parts(ceil_div(own.count, step));
  run_workers(
      parts.size(), own.threads_for(own.count * (reach + kSpan), threads), [&](Tasks& tasks) {
        while (const auto part = tasks.next()) {
          const size_t top = *part * step,
                       end = std::min(round_up(top + 1, kSpan) + reach, own.count);
          const auto keep = [&](size_t row, size_t first, size_t band, std::span<float> values) {
            for (size_t i = 0; i < values.size(); ++i)
              if (values[i] > least[band] && top + row < first + i && first + i < end)
                parts[*part].push_back({top + row, first + i, band, values[i]});
          };
          for (size_t block = top / own.lanes; block * own.lanes < end; ++block, tasks.poll()) {
            const size_t rows = std::min({step, own.count - top, (block + 1) * own.lanes - top});
            own.compare(own.block(top / own.lanes), rows, block, keep);
          }
        }
      });
  std::vector<Likeness> found;
  for (const auto& part : parts) found.insert(found.end(), part.begin(), part.end());
  return found;
}

}  // namespace dprime
