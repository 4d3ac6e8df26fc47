#include "dprime/summaries.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "bank.hpp"
#include "gather.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

constexpr size_t kCachedBytes = 1 << 18;  // of the images that are worked on together

Shape bin_of(Shape image) {
  return {ceil_div(image.rows, kThumbnailSide), ceil_div(image.columns, kThumbnailSide)};
}

size_t cached_images(const View& images) {
  return round_up(ceil_div(kCachedBytes, images.shape.pixels() * size_of(images.type)), kSurveyed);
}

// Calls worker()(block, first, totals) on blocks of `step` images, and adds up the totals.
template <class Worker>
void add_up(View images, size_t step, std::span<double> sums, unsigned threads, Worker worker) {
  const Shares shares{ceil_div(images.count, kSurveyed)};  // so that `step` changes no bit
  Buffer<double> totals(shares.count * sums.size());
  threads = worthwhile(threads, 0.3 * static_cast<double>(images.count * images.shape.pixels()));
  run_workers(shares.count, threads, [&](Tasks& tasks) {
    Buffer<char> scratch;
    auto work = worker();
    while (const auto share = tasks.next()) {
      double* own = &totals[*share * sums.size()];
      std::fill_n(own, sums.size(), 0);
      const size_t end = std::min(shares.first(*share + 1) * kSurveyed, images.count);
      for (size_t first = shares.first(*share) * kSurveyed; first < end; first += step) {
        tasks.poll();
        work(gather(images, first, std::min(step, end - first), scratch), first, own);
      }
    }
  });
  std::ranges::fill(sums, 0);
  kernels().add_images({totals.data(), PixelType::float64, shares.count, {1, sums.size()}},
                       sums.data());
}

// One thread's part of a survey.
class Surveyor {
 public:
  Surveyor(View images, const Survey& out, const Bank* bank)
      : out_(out),
        bank_(bank),
        bin_(bin_of(images.shape)),
        size_(thumbnail_shape(images.shape).pixels()),
        lines_(kSurveyed * images.shape.columns),
        binned_(out.traces ? kSurveyed * size_ : 0) {
    if (!out.traces) return;
    first_ = gather(images, 0, 1, first_pixels_);
    std::vector<double> unused(images.shape.pixels() + 3);
    kernels().survey(first_, bin_, lines_.data(), unused.data(), &unused[2], binned_.data());
    first_binned_.assign(binned_.data(), binned_.data() + size_);
  }

  void operator()(const Stack& block, size_t first, double* totals) {
    for (size_t done = 0; done < block.count; done += kSurveyed) {
      const Stack few = block.slice(done, std::min(kSurveyed, block.count - done));
      kernels().survey(few, bin_, lines_.data(), &out_.moments[2 * (first + done)], totals,
                       binned_.data());
      for (size_t i = 0; out_.traces && i < few.count; ++i)
        kernels().trace({few.slice(i, 1), &binned_[i * size_]}, {first_, first_binned_.data()},
                        plan(first + done + i));
    }
    if (bank_) bank_->correlate(block, scratch_, &out_.responses[first * out_.templates.count]);
  }

 private:
  TracePlan plan(size_t image) const {
    const Traces& own = *out_.traces;
    const size_t rows = own.sampled_rows.size(), across = ceil_div(first_.shape.columns, own.every);
    return {.scale = own.scale,
            .bins = size_,
            .thumbnail = own.thumbnails.data() + image * size_,
            .sampled_rows = own.sampled_rows.data(),
            .rows = rows,
            .every = own.every,
            .across = across,
            .sample = own.samples.data() + image * rows * across,
            .corner = own.corner,
            .box = own.box,
            .steps = own.steps.data() + image * (own.box.rows - 1) * (own.box.columns - 1)};
  }

  const Survey& out_;
  const Bank* const bank_;
  const Shape bin_;
  const size_t size_;
  Buffer<double> lines_, binned_;
  Buffer<char> scratch_, first_pixels_;
  Stack first_;
  std::vector<double> first_binned_;
};

void validate(const Traces& traces, const View& images) {
  const size_t rows = images.shape.rows, columns = images.shape.columns;
  require(std::ranges::all_of(traces.sampled_rows, [&](size_t row) { return row < rows; }) &&
              traces.every - 1 < columns && traces.corner < rows * columns &&
              traces.box.rows - 1 < rows - traces.corner / columns &&
              traces.box.columns - 1 < columns - traces.corner % columns,
          "the sample and the box must lie in the images");
  require_size(traces.thumbnails, images.count * thumbnail_shape(images.shape).pixels());
  require_size(traces.samples,
               images.count * traces.sampled_rows.size() * ceil_div(columns, traces.every));
  require_size(traces.steps, images.count * (traces.box.rows - 1) * (traces.box.columns - 1));
}

}  // namespace

Shape thumbnail_shape(Shape image) {
  require(image.pixels() > 0, "images must have pixels");
  return {image.rows / bin_of(image).rows, image.columns / bin_of(image).columns};
}

void survey(View images, const Survey& out, unsigned threads) {
  const size_t pixels = images.shape.pixels();
  require(images.count > 0 && pixels > 0, "expected images");
  require_size(out.moments, 2 * images.count);
  require_size(out.mean, pixels);
  require_size(out.responses, images.count * out.templates.count);
  if (out.traces) validate(*out.traces, images);
  std::optional<Bank> bank;
  size_t step = cached_images(images);
  if (out.templates.count > 0) {
    bank.emplace(images.type, images.shape, out.templates);
    // Packing the templates for a block costs as much as a few images each.
    if (!bank->is_folded() && images.is_contiguous())
      step = std::max(step, kSurveyed * out.templates.count);
  }
  // The last total is that of the values about which the images were added.
  std::vector<double> totals(pixels + 1);
  add_up(images, std::min(step, kImageBlock), totals, threads,
         [&] { return Surveyor(images, out, bank ? &*bank : nullptr); });
  for (size_t i = 0; i < pixels; ++i)
    out.mean[i] = (totals[i] + totals[pixels]) / static_cast<double>(images.count);
}

void pixel_moments(View images, std::span<double> mean, std::span<double> variance,
                   unsigned threads) {
  const size_t pixels = images.shape.pixels();
  require(images.count > 1 && pixels > 0, "expected two images or more");
  require_size(mean, pixels);
  require_size(variance, pixels);
  // The sums are taken about the first image, so that a fixed pattern costs no accuracy.
  Buffer<char> scratch;
  kernels().widen(gather(images, 0, 1, scratch).data, images.type, pixels, mean.data());
  std::vector<double> totals(2 * pixels);
  add_up(images, cached_images(images), totals, threads, [&] {
    return [&](const Stack& block, size_t, double* own) {
      kernels().add_deviations(block, mean.data(), own, own + pixels);
    };
  });
  const auto count = static_cast<double>(images.count);
  for (size_t i = 0; i < pixels; ++i) {
    mean[i] += totals[i] / count;
    variance[i] = std::max(0.0, totals[pixels + i] - totals[i] * totals[i] / count) / (count - 1);
    if (!std::isfinite(totals[pixels + i])) throw NonFinite();
  }
}

void lagged_products(Stack table, std::span<double> sums, std::span<double> squares) {
  require(table.count == 1, "expected one table");
  require(table.type == PixelType::float32 || table.type == PixelType::float64,
          "expected float32 or float64");
  require_size(squares, sums.size());
  std::ranges::fill(sums, 0);
  std::ranges::fill(squares, 0);
  const auto add = [&]<class Real>(Real) {
    real_kernels<Real>().add_lagged_products(static_cast<const Real*>(table.data), table.shape,
                                             sums.size(), sums.data(), squares.data());
  };
  table.type == PixelType::float32 ? add(float{}) : add(double{});
}

}  // namespace dprime
