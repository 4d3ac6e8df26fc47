#include "dprime/display.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

#include "bank.hpp"
#include "dprime/regions.hpp"
#include "gather.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

constexpr size_t kChunk = 1024;       // doubles that stay in the first cache
constexpr size_t kTask = 1 << 18;     // pixels
constexpr double kHalf = 0.5 + 1e-9;  // an exact half rounds up, whichever way its arithmetic erred

void validate(const Display& display) {
  require(std::isfinite(display.high - display.low) && display.low <= display.high,
          "a display's range must be finite and ascending");
  require(display.gamma > 0 && std::isfinite(display.gamma), "gamma must be positive");
  require(display.white >= 1 && display.white <= 65535, "white must be from 1 to 65535");
  require(display.curve != Curve::sigmoid || display.low < display.high, "a sigmoid needs a width");
  require(display.curve != Curve::table || !display.table.empty(), "a table needs entries");
  for (const double entry : display.table)
    require(entry >= 0 && entry <= 1, "table entries must be from 0 to 1");
  require(display.luminance.empty() ||
              (display.rounded && display.luminance.size() == display.white + 1),
          "luminance needs rounded grey levels, and one value for each");
}

bool is_plain_ramp(const Display& display) {
  return display.curve == Curve::ramp && display.gamma == 1 &&
         std::isfinite(display.white / (display.high - display.low));
}

Ramp<double> ramp_of(const Display& display) {
  const double slope = display.white / (display.high - display.low);
  const double lift = display.rounded ? kHalf : 0;
  return {display.invert ? display.high : display.low, display.invert ? -slope : slope, lift,
          static_cast<double>(display.white)};
}

double fraction_at(const Display& display, double x) {
  const double width = display.high - display.low;
  if (display.curve == Curve::sigmoid) return 1 / (1 + std::exp(2 - 4 * (x - display.low) / width));
  if (display.curve == Curve::table) {
    const double last = static_cast<double>(display.table.size() - 1);
    return display.table[static_cast<size_t>(std::clamp(x - display.low + 0.5, 0.0, last))];
  }
  return x <= display.low ? 0 : x >= display.high ? 1 : (x - display.low) / width;
}

// The whole transform, from finite doubles to doubles.
void transform(const Display& display, const double* in, size_t count, double* out) {
  if (is_plain_ramp(display)) {
    kernels().ramp_doubles(in, count, ramp_of(display), display.rounded, out);
  } else {
    for (size_t i = 0; i < count; ++i) {
      double fraction = fraction_at(display, in[i]);
      if (display.gamma != 1) fraction = std::pow(fraction, display.gamma);
      const double grey = (display.invert ? 1 - fraction : fraction) * display.white;
      out[i] = display.rounded ? static_cast<int>(grey + kHalf) : grey;
    }
  }
  if (!display.luminance.empty())
    for (size_t i = 0; i < count; ++i) out[i] = display.luminance[static_cast<int>(out[i])];
}

void widen(Stack images, size_t first, size_t count, double* out) {
  if (!kernels().widen(images.at(first), images.type, count, out)) throw NonFinite();
}

// The definition, in double precision. Every faster route gives these values exactly.
template <class Out>
void apply_exactly(Stack images, size_t first, size_t count, const Display& display, Out* out) {
  double values[kChunk];
  for (size_t done = 0; done < count; done += kChunk) {
    const size_t length = std::min(kChunk, count - done);
    widen(images, first + done, length, values);
    transform(display, values, length, values);
    kernels().narrow(values, length, display.output_type(), out + done);
  }
}

// Every value of an integer type from `low` to `high`, and what the display makes of each.
template <class In, class Out>
struct Tabulation {
  std::vector<In> inputs;
  std::vector<Out> outputs;

  Tabulation(PixelType type, const Display& display, int low, int high)
      : inputs(static_cast<size_t>(high - low + 1)), outputs(inputs.size()) {
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = static_cast<In>(low + int(i));
    apply_exactly({inputs.data(), type, 1, {1, inputs.size()}}, 0, inputs.size(), display,
                  outputs.data());
  }
};

// Single precision is twice as fast, and is used once it has been seen to give the exact grey for
// every input on the ramp and one to each side. Past those, both are monotonic and saturated.
template <class In, class Out>
bool apply_single_ramp(Stack images, const Display& display, Out* out, unsigned threads) {
  if (!is_plain_ramp(display) || std::is_same_v<Out, double>) return false;
  const auto within_type = [](double x) {
    using Limits = std::numeric_limits<In>;
    return static_cast<int>(std::clamp<double>(x, Limits::min(), Limits::max()));
  };
  const int low = within_type(display.low - 2), high = within_type(display.high + 2);
  if (images.size() < 4 * static_cast<size_t>(high - low) + 256) return false;
  const Ramp<double> exact = ramp_of(display);
  const double origin = within_type(exact.origin);
  const double lift = (origin - exact.origin) * exact.slope + 0.5 + 1.2e-7 * display.white;
  if (std::abs(exact.slope) > 1e6 || std::abs(lift) > 1e9) return false;
  const Ramp<float> ramp{float(origin), float(exact.slope), float(lift), float(exact.white)};
  const auto apply = [&](const void* in, size_t count, Out* to) {
    kernels().ramp_integers(in, images.type, count, ramp, display.output_type(), to);
  };
  const Tabulation<In, Out> truth(images.type, display, low, high);
  std::vector<Out> trial(truth.outputs.size());
  apply(truth.inputs.data(), trial.size(), trial.data());
  if (trial != truth.outputs) return false;
  for_blocks(images.size(), kTask, threads,
             [&](size_t first, size_t count) { apply(images.at(first), count, out + first); });
  return true;
}

template <class In, class Out>
bool apply_by_table(Stack images, const Display& display, Out* out, unsigned threads) {
  constexpr int low = std::numeric_limits<In>::min(), high = std::numeric_limits<In>::max();
  if (is_plain_ramp(display) || images.size() < size_t{high - low}) return false;
  const Tabulation<In, Out> table(images.type, display, low, high);
  for_blocks(images.size(), kTask, threads, [&](size_t first, size_t count) {
    const In* in = static_cast<const In*>(images.data);
    const Out* entries = table.outputs.data();
    Out* to = out;
    for (size_t i = first; i < first + count; ++i) to[i] = entries[in[i] - low];
  });
  return true;
}

// A curve that only rises or falls has one grey level all through most cells of a fine grid.
template <class Out>
bool apply_by_cells(Stack images, const Display& display, Out* out, unsigned threads) {
  constexpr size_t kCells = 1 << 14;
  const double width = display.high - display.low;
  const double margin = display.curve == Curve::sigmoid ? 2 * width : width / 16;
  const double origin = display.low - margin, step = (width + 2 * margin) / kCells;
  if (is_plain_ramp(display) || display.curve == Curve::table || !display.rounded ||
      display.white > kCells / 16 || images.size() < 4 * kCells ||
      !(step > 1e-12 * std::abs(origin) && step > 1e-100 && step < 1e100))
    return false;
  // Cell i is judged from node i to node i + 3, a cell wider to each side for rounding.
  std::vector<double> nodes(kCells + 3), cells(kCells);
  for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = origin + (static_cast<double>(i) - 1) * step;
  nodes.front() = std::numeric_limits<double>::lowest();
  nodes.back() = std::numeric_limits<double>::max();
  transform(display, nodes.data(), nodes.size(), nodes.data());
  for (size_t i = 0; i < kCells; ++i) cells[i] = nodes[i] == nodes[i + 3] ? nodes[i] : NAN;
  const Ramp<double> to_cell{origin, 1 / step, 0, kCells - 1};
  for_blocks(images.size(), kTask, threads, [&](size_t first, size_t count) {
    double values[kChunk], shown[kChunk];
    for (size_t done = 0; done < count; done += kChunk) {
      const size_t length = std::min(kChunk, count - done);
      widen(images, first + done, length, values);
      kernels().ramp_doubles(values, length, to_cell, true, shown);
      for (size_t i = 0; i < length; ++i)
        if (std::isnan(shown[i] = cells[static_cast<int>(shown[i])]))
          transform(display, values + i, 1, shown + i);
      kernels().narrow(shown, length, display.output_type(), out + first + done);
    }
  });
  return true;
}

template <class Out>
void apply_as(Stack images, const Display& display, Out* out, unsigned threads) {
  const bool done = with_type(images.type, [&]<class In>(In) {
    if constexpr (std::is_integral_v<In>)
      return apply_single_ramp<In>(images, display, out, threads) ||
             apply_by_table<In>(images, display, out, threads);
    return false;
  });
  if (done || apply_by_cells(images, display, out, threads)) return;
  for_blocks(images.size(), kTask, threads, [&](size_t first, size_t count) {
    apply_exactly(images, first, count, display, out + first);
  });
}

// The pixels that any template weighs, or the first if there are none. No other need be displayed.
class Support {
 public:
  Support(std::span<const double> templates, size_t pixels) : pixels_(pixels) {
    std::vector<char> weighed(pixels);
    for (size_t first = 0; first < templates.size(); first += pixels)
      for (size_t i = 0; i < pixels; ++i) weighed[i] |= templates[first + i] != 0;
    for (size_t i = 0; i < pixels; ++i)
      if (weighed[i]) places_.push_back(i);
    if (places_.empty()) places_.push_back(0);
  }

  size_t size() const { return places_.size(); }

  // `out` may be the images themselves.
  void pack(const double* images, size_t count, double* out) const {
    for (size_t image = 0; image < count; ++image)
      for (const size_t place : places_) *out++ = images[image * pixels_ + place];
  }

 private:
  size_t pixels_;
  std::vector<size_t> places_;
};

// One template behind one display.
class Viewer {
 public:
  Viewer(const Display& display, std::span<const double> weights)
      : display_(display), weights_(weights), direct_(is_plain_ramp(display) && display.rounded) {
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (!std::isfinite(total)) throw NonFinite();
    if (display.luminance.empty()) return;
    const double black = display.luminance.front(), range = display.luminance.back() - black;
    step_ = range / display.white, of_black_ = black * total;
    for (unsigned grey = 0; grey <= display.white; ++grey)
      direct_ &=
          std::abs(display.luminance[grey] - black - grey * step_) <= 1e-12 * std::abs(range);
  }

  // `shown` has room for the images, and `scratch` for a correlation.
  void respond(const double* images, size_t count, double* shown, char* scratch,
               double* out) const {
    const size_t pixels = weights_.size();
    if (direct_) {
      const Ramp<double> ramp = ramp_of(display_);
      for (size_t i = 0; i < count; ++i)
        out[i] = of_black_ +
                 step_ * kernels().weigh_greys(images + i * pixels, weights_.data(), pixels, ramp);
      return;
    }
    transform(display_, images, count * pixels, shown);
    const Stack own{weights_.data(), PixelType::float64, 1, {1, pixels}};
    if (!kernels().correlate({shown, PixelType::float64, count, own.shape}, own, scratch, out))
      throw NonFinite();
  }

 private:
  const Display& display_;
  std::span<const double> weights_;
  bool direct_;  // a ramp whose greys are equal steps apart needs no table
  double step_ = 1, of_black_ = 0;
};

}  // namespace

PixelType Display::output_type() const {
  if (!rounded || !luminance.empty()) return PixelType::float64;
  return white <= 255 ? PixelType::uint8 : PixelType::uint16;
}

void apply_display(Stack images, const Display& display, std::span<std::byte> bytes,
                   unsigned threads) {
  validate(display);
  require_size(bytes, images.size() * size_of(display.output_type()));
  void* out = bytes.data();
  threads = worthwhile(threads, 0.2 * static_cast<double>(images.size()));
  switch (display.output_type()) {
    case PixelType::uint8:
      return apply_as(images, display, static_cast<std::uint8_t*>(out), threads);
    case PixelType::uint16:
      return apply_as(images, display, static_cast<std::uint16_t*>(out), threads);
    default: return apply_as(images, display, static_cast<double*>(out), threads);
  }
}

std::array<std::uint64_t, 2> count_clipped(Stack images, double low, double high,
                                           unsigned threads) {
  std::atomic<std::uint64_t> below = 0, above = 0;
  for_blocks(images.size(), kTask, threads, [&](size_t first, size_t count) {
    double values[kChunk];
    std::uint64_t counts[2] = {};
    for (size_t done = 0; done < count; done += kChunk) {
      const size_t length = std::min(kChunk, count - done);
      widen(images, first + done, length, values);
      kernels().count_outside(values, length, low, high, counts);
    }
    below += counts[0];
    above += counts[1];
  });
  return {below, above};
}

void correlate_shown(View images, std::span<const double> signal, const Display& display,
                     Stack templates, std::span<double> out, unsigned threads) {
  require_size(out, images.count * templates.count);
  const Bank bank(display.output_type(), images.shape, templates);
  const size_t pixels = images.shape.pixels();
  const size_t step = std::clamp<size_t>(kTask / pixels, 2, kImageBlock);
  threads = worthwhile(threads, 0.5 * static_cast<double>(images.count * pixels));
  run_workers(ceil_div(images.count, step), threads, [&](Tasks& tasks) {
    Buffer<char> gathered, scratch;
    Buffer<double> inserted;
    Buffer<std::byte> shown;
    while (const auto block = tasks.next()) {
      const size_t first = *block * step;
      Stack own = gather(images, first, std::min(step, images.count - first), gathered);
      if (!signal.empty()) {
        insert_signal(own, signal, std::span(inserted.reserve(own.size()), own.size()), 1);
        own = {inserted.data(), PixelType::float64, own.count, own.shape};
      }
      const size_t bytes = own.size() * size_of(display.output_type());
      apply_display(own, display, {shown.reserve(bytes), bytes}, 1);
      bank.correlate({shown.data(), display.output_type(), own.count, own.shape}, scratch,
                     out.data() + first * templates.count);
    }
  });
}

void correlate_displayed(Stack images, std::span<const Display> displays, const double* templates,
                         std::span<double> out, unsigned threads) {
  require_size(out, images.count * displays.size());
  const size_t pixels = images.shape.pixels();
  require(pixels > 0, "images must have pixels");
  for (const Display& display : displays) validate(display);
  const Support support({templates, displays.size() * pixels}, pixels);
  std::vector<double> weights(displays.size() * support.size());
  support.pack(templates, displays.size(), weights.data());
  std::vector<Viewer> viewers;
  for (size_t d = 0; d < displays.size(); ++d)
    viewers.emplace_back(displays[d],
                         std::span(weights).subspan(d * support.size(), support.size()));
  const size_t step = std::clamp<size_t>(16384 / pixels, 2, kImageBlock);
  threads = worthwhile(threads, 0.2 * static_cast<double>(images.count * weights.size()));
  run_workers(ceil_div(images.count, step), threads, [&](Tasks& tasks) {
    const Buffer<double> values(step * pixels), shown(step * support.size()), responses(step);
    const Buffer<char> scratch(kCorrelateScratchBytes);
    while (const auto block = tasks.next()) {
      const size_t first = *block * step, count = std::min(step, images.count - first);
      widen(images, first * pixels, count * pixels, values.data());
      support.pack(values.data(), count, values.data());
      for (size_t d = 0; d < displays.size(); ++d) {
        if (d % 16 == 15) tasks.poll();
        viewers[d].respond(values.data(), count, shown.data(), scratch.data(), responses.data());
        for (size_t i = 0; i < count; ++i) out[(first + i) * displays.size() + d] = responses[i];
      }
    }
  });
}

}  // namespace dprime
