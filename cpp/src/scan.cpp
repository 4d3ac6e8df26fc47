#include "dprime/scan.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "parallel.hpp"
#include "sliding.hpp"

namespace dprime {
namespace {

constexpr double kNoScore = -std::numeric_limits<double>::infinity();

// Of equal neighbours, only the first is a maximum.
template <class Real>
bool is_local_maximum(const Real* map, Shape places, size_t row, size_t column) {
  const size_t own = row * places.columns + column;
  for (size_t y = row - (row > 0); y < std::min(row + 2, places.rows); ++y)
    for (size_t x = column - (column > 0); x < std::min(column + 2, places.columns); ++x) {
      const size_t other = y * places.columns + x;
      if (map[other] > map[own] || (other < own && map[other] == map[own])) return false;
    }
  return map[own] > kNoScore;
}

template <class Real>
void list_maxima(const Real* map, Shape places, const Scan& request, Mark* marks) {
  std::vector<Mark> peaks;
  for (size_t row = 0; row < places.rows; ++row)
    for (size_t column = 0; column < places.columns; ++column)
      if (is_local_maximum(map, places, row, column))
        peaks.push_back({map[row * places.columns + column], 1.0 * row, 1.0 * column});
  std::ranges::stable_sort(peaks, std::greater{}, &Mark::score);
  size_t count = 0;
  for (const Mark& peak : peaks) {
    const auto is_near = [&](const Mark& mark) {
      return std::hypot(mark.top - peak.top, mark.left - peak.left) < request.separation;
    };
    if (std::none_of(marks, marks + count, is_near)) marks[count++] = peak;
    if (count == request.marks) return;
  }
}

// The transforms find the place, and a plain sum in double precision gives its score.
double score_at(Stack image, const Scan& request, const Mark& mark) {
  return with_type(image.type, [&]<class In>(In) {
    const size_t top = static_cast<size_t>(mark.top), left = static_cast<size_t>(mark.left);
    double total = 0;
    for (size_t row = 0; row < request.window.rows; ++row) {
      const In* pixels = static_cast<const In*>(image.at((top + row) * image.shape.columns + left));
      double sum = 0;
      for (size_t i = 0; i < request.window.columns; ++i)
        sum += pixels[i] * request.weights[row * request.window.columns + i];
      total += sum;
    }
    return total;
  });
}

template <class Real>
void mark_best(Real* map, Shape places, const Scan& request, Mark* marks) {
  for (size_t i = 0; i < request.allowed.size(); ++i)
    map[i] = request.allowed[i] ? map[i] : Real(kNoScore);
  std::fill_n(marks, request.marks, Mark{kNoScore, NAN, NAN});
  if (request.marks > 1) return list_maxima(map, places, request, marks);
  const size_t best = real_kernels<Real>().place_of_largest(map, places.pixels());
  if (map[best] > kNoScore)
    *marks = {map[best], 1.0 * (best / places.columns), 1.0 * (best % places.columns)};
}

template <class Real>
void scan_in(Stack images, const Scan& request, Shape places, Mark* out, unsigned threads) {
  const Shape grid = sliding_grid(images.shape);
  const Buffer<Real> gains =
      gains_of<Real>({request.weights.data(), PixelType::float64, 1, request.window}, grid);
  threads = worthwhile(threads, 3.0 * static_cast<double>(images.size()));
  run_workers(images.count, threads, [&](Tasks& tasks) {
    Plane<Real> plane(grid, grid.rows);
    Buffer<Real> map(places.pixels()), zeros(grid == images.shape ? 0 : grid.pixels());
    zeros.zero();
    while (const auto index = tasks.next()) {
      const Stack image = images.slice(*index, 1);
      plane.read_rows(grid == images.shape ? image : padded(image, grid, zeros));
      plane.filter_columns(gains.data(), true);
      plane.write_rows(places, map.data());
      Mark* marks = out + *index * request.marks;
      mark_best(map.data(), places, request, marks);
      for (Mark& mark : std::span(marks, request.marks))
        if (mark.score > kNoScore) mark.score = score_at(image, request, mark);
    }
  });
}

}  // namespace

void scan(Stack images, const Scan& request, std::span<Mark> out, unsigned threads) {
  require_size(out, images.count * request.marks);
  const Shape window = request.window, places = places_of(window, images.shape);
  require(request.weights.size() == window.pixels(), "the weights must fill the window");
  require(request.allowed.empty() || request.allowed.size() == places.pixels(),
          "the mask must have a flag for each place");
  require(request.marks > 0, "there must be at least one mark");
  if (images.type == PixelType::float64)
    scan_in<double>(images, request, places, out.data(), threads);
  else
    scan_in<float>(images, request, places, out.data(), threads);
}

}  // namespace dprime
