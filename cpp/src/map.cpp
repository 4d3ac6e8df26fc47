#include "dprime/map.hpp"

#include <limits>
#include <numeric>
#include <vector>

#include "hotelling.hpp"
#include "parallel.hpp"
#include "sliding.hpp"

namespace dprime {
namespace {

constexpr size_t kHeldScans = 8;  // whose products are summed before they go to memory
constexpr size_t kPlacesPerTask = 4096;
constexpr double kRoundingErrors = 30;  // a response with a lower SD is that of the transforms

}  // namespace

// Of the responses and of their products, about those of the first scan, which holds any pattern.
struct DetectabilityMap::Sums {
  Sums(Shape scan_shape, Shape place_shape, size_t templates)
      : scan(scan_shape),
        places(place_shape),
        channels(templates),
        totals(pitch * channels * (channels + 3) / 2) {
    totals.zero();
  }
  virtual ~Sums() = default;
  virtual void add(Stack scans, unsigned threads) = 0;
  virtual void flush(unsigned threads) = 0;
  virtual double rounding() const = 0;

  const Shape scan, places;
  // An odd number of tiles keeps the maps out of each other's cache sets.
  const size_t channels, pitch = (ceil_div(places.pixels(), kMapTile) | 1) * kMapTile;
  Buffer<double> totals;  // [tile][each channel, and then the lower triangle][place]
  size_t count = 0;
  double unit = 1;     // of the pixels
  double squares = 0;  // of the scans' pixels
};

namespace {

template <class Real>
class SumsIn final : public DetectabilityMap::Sums {
 public:
  SumsIn(Shape scan_shape, Shape place_shape, Stack templates)
      : Sums(scan_shape, place_shape, templates.count), maps_(kHeldScans * channels * pitch) {
    for (size_t each = 0; each < channels; ++each)
      gains_.push_back(gains_of<Real>(templates.slice(each, 1), grid_));
    maps_.zero();
  }

  void add(Stack scans, unsigned threads) override {
    if (first_.empty() && scans.count) {
      first_.resize(scan.pixels());
      if (!kernels().widen(scans.data, scans.type, scan.pixels(), first_.data())) throw NonFinite();
      const auto [low, high] = std::ranges::minmax(first_);
      unit = unit_near(std::max(-low, high));
    }
    for (size_t done = 0; done < scans.count;) {
      const size_t taken = std::min(kHeldScans - held_, scans.count - done);
      const size_t lanes = std::min<size_t>(std::max(1U, threads), taken);
      while (workers_.size() < lanes) workers_.push_back(std::make_unique<Worker>(grid_));
      std::atomic<size_t> next_worker = 0;
      double own_squares[kHeldScans];
      run_workers(taken, threads, [&](Tasks& tasks) {
        Worker& worker = *workers_[next_worker++];
        while (const auto i = tasks.next())
          own_squares[*i] = respond(scans.slice(done + *i, 1), worker, held_ + *i);
      });
      squares = std::accumulate(own_squares, own_squares + taken, squares);
      done += taken, held_ += taken, count += taken;
      if (held_ == kHeldScans) flush(threads);
    }
  }

  void flush(unsigned threads) override {
    const size_t terms = channels * (channels + 3) / 2;
    for_blocks(pitch, kPlacesPerTask, threads, [&](size_t first, size_t length) {
      for (size_t at = first; at < first + length; at += kMapTile)
        real_kernels<Real>().add_moments(&maps_[at], held_, channels, pitch, &totals[at * terms]);
    });
    held_ = 0;
  }

  double rounding() const override { return std::numeric_limits<Real>::epsilon(); }

 private:
  struct Worker {
    explicit Worker(Shape grid)
        : plane(grid, grid.rows),
          image(grid.pixels()),
          spectrum(round_up(grid.half_columns(), kLines) * line_pitch(grid.rows)) {
      image.zero();
      spectrum.zero();
    }
    Plane<Real> plane;
    Buffer<Real> image, spectrum;
  };

  // One forward transform serves all the channels. Returns the pixels' sum of squares.
  double respond(Stack image, Worker& worker, size_t slot) {
    const double scale = 1 / unit;
    double sum = 0;
    with_type(image.type, [&]<class In>(In) {
      const In* pixels = static_cast<const In*>(image.data);
      for (size_t row = 0; row < scan.rows; ++row) {
        Real* line = &worker.image[row * grid_.columns];
        for (size_t i = 0, at = row * scan.columns; i < scan.columns; ++i)
          line[i] = static_cast<Real>((pixels[at + i] - first_[at + i]) * scale);
        sum += std::transform_reduce(line, line + scan.columns, line, 0.0);
      }
    });
    Plane<Real>& plane = worker.plane;
    const size_t half = grid_.half_columns(), line = line_pitch(grid_.rows);
    plane.read_rows({worker.image.data(), pixel_type<Real>(), 1, grid_});
    for (size_t first = 0; first < half; first += kLines)
      plane.column_fft.forward(plane.column(first), &worker.spectrum[first * line],
                               std::min(kLines, half - first));
    for (size_t channel = 0; channel < channels; ++channel) {
      for (size_t first = 0; first < half; first += kLines) {
        const size_t lines = std::min(kLines, half - first);
        for (size_t i = 0, at = first * line; i < lines; ++i, at += line)
          real_kernels<Real>().multiply_complex(&worker.spectrum[at], &gains_[channel][at],
                                                grid_.rows, plane.lines() + i * line);
        plane.column_fft.backward(plane.lines(), plane.column(first), lines);
      }
      plane.write_rows(places, &maps_[(slot * channels + channel) * pitch]);
    }
    return sum;
  }

  const Shape grid_ = sliding_grid(scan);
  std::vector<Buffer<Real>> gains_;
  std::vector<double> first_;
  std::vector<std::unique_ptr<Worker>> workers_;
  Buffer<Real> maps_;  // [held scan][channel][place]
  size_t held_ = 0;
};

}  // namespace

DetectabilityMap::DetectabilityMap(Shape scan, Stack templates, bool precise)
    : places_(places_of(templates.shape, scan)) {
  require(templates.count > 0 && templates.count <= 1 << 10, "expected some templates");
  if (precise)
    sums_ = std::make_unique<SumsIn<double>>(scan, places_, templates);
  else
    sums_ = std::make_unique<SumsIn<float>>(scan, places_, templates);
}

DetectabilityMap::~DetectabilityMap() = default;

void DetectabilityMap::add(Stack scans, unsigned threads) {
  require(scans.shape == sums_->scan, "the scans must have one shape");
  sums_->add(scans, threads);
}

void DetectabilityMap::d_primes(std::span<const double> signal, const Decision& decision,
                                std::span<double> out, unsigned threads) {
  const size_t n = sums_->channels, terms = n * (n + 3) / 2;
  require(signal.size() == n && decision.channels == n && out.size() == places_.pixels(),
          "expected a response for each template, and an output for each place");
  require(sums_->count > n, "there must be more scans than templates");
  sums_->flush(threads);
  const double count = static_cast<double>(sums_->count), df = count - 1;
  const double unbiased =
      Pivot{Distribution::chi_square, 1, df, df - static_cast<double>(n) + 1}.limit(0.5);
  const double least = std::pow(kRoundingErrors * sums_->rounding(), 2) * sums_->squares /
                       (count * static_cast<double>(sums_->scan.pixels()));
  std::vector<double> difference;
  for (const double each : signal) difference.push_back(each / sums_->unit);
  const double per_count = 1 / count, per_df = 1 / df;
  for_blocks(out.size(), kPlacesPerTask, threads, [&](size_t first, size_t length) {
    std::vector<double> covariance(n * n), whitening(n * n), scratch(n);
    for (size_t place = first; place < first + length; ++place) {
      const double* sums = &sums_->totals[place / kMapTile * kMapTile * terms + place % kMapTile];
      const double* product = sums + n * kMapTile;
      for (size_t i = 0; i < n; ++i)
        for (size_t j = 0; j <= i; ++j, product += kMapTile)
          covariance[i * n + j] =
              (*product - sums[i * kMapTile] * sums[j * kMapTile] * per_count) * per_df;
      out[place] = NAN;
      if (!whiten(covariance.data(), n, least, whitening.data(), scratch.data())) continue;
      const Fit own =
          fit(whitening.data(), difference.data(), decision, sums_->unit, scratch.data());
      out[place] = unbiased * own.plug_in * own.factor;
    }
  });
}

}  // namespace dprime
