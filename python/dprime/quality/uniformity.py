"""Where a phantom is uniform: runs of slices, and squares for the noise. Lengths are in mm."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from dprime._support.arguments import Array, Floats, Point
from dprime.quality.coarse import Grid, runs_of, slice_sds
from dprime.quality.outline import rounded_distance
from dprime.quality.rods import Rod

# Structure stands out by so many SDs: in one image; in any of many slices, where noise alone would
# pass the first somewhere; and in a square, which is refused for it.
_SDS, _SDS_AMONG_SLICES, _SDS_IN_SQUARE = 5, 6, 7
_DETAIL_WIDTHS = 3  # detail is a blur less one that is so many times wider
_SHADING_BLUR = 4  # it leaves little of the noise, and all of the cupping
_MIRRORED_VARIANCE = 1.5  # what the border adds, as it mirrors the noise, before it fades inwards
_SAMPLE_STEP, _SAMPLE_PIXELS = 3, 4000  # a sample gives a median well enough, and sooner
_LEAST_DETAIL = 1e-3  # HU, above a noiseless image's rounding

# The body runs between these shares of the radius. It keeps further off in a small phantom, since
# the blurs reach so many mm from a wire, the border or the edge.
_BODY_INNER, _BODY_MOST_INNER, _BODY_OUTER = 0.15, 0.25, 0.65
_BLUR_REACH, _EDGE_REACH = 7, 10
_FEWEST_BODY_PIXELS = 30
_RADIUS_CHANGE = 0.02  # more than an outline's error, so it is another section
_MOST_BUSY = 0.005  # of the body, which leaves room for stray peaks of noise
_SHORTEST_RUN = 3
# Another module begins where the shading moves by so many SDs of the noise, or the log of that SD
# by the second.
_SHADING_CHANGE, _NOISE_CHANGE = 0.75, 0.2

_ENOUGH_SQUARES, _MOST_SQUARES = 3, 8
_SQUARES_INNER, _SQUARES_OUTER = 0.1, 0.85  # shares of the radius, off the axis and the wall
_CLIP_SDS = 3  # so that a dense rod reaches no farther than any other structure
_STEEP, _STEEP_OVER_USUAL = 0.1, 4  # SDs of the noise per mm, and times the median slope
_ROD_CLEARANCE = 1.5  # radii, which holds the blur of its edge
_TRIES_PER_SIDE = 4  # a square that fails rules out only the places near its centre
_SCALES_PER_SIDE = 32  # so that a square holds many of its details


def structure(
    grid: Grid, inside: Array, noise: Floats | float, *, sds: float = _SDS, scale: float = 1
) -> Array:
    """Where detail of a few millimetres stands out of the rest, and of half a pixel's `noise`."""
    detail = grid.blurred(scale, _DETAIL_WIDTHS * scale)
    for axis, (side, pitch) in enumerate(zip(grid.shape, grid.pitch, strict=True)):
        depth = (np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5) * pitch / scale
        detail /= np.expand_dims(
            np.sqrt(1 + _MIRRORED_VARIANCE * np.exp(-(depth**2) / 4), dtype=np.float32), 1 - axis
        )
    spread = slice_sds(detail[..., inside][..., ::_SAMPLE_STEP])
    least = np.maximum(np.maximum(sds * spread, np.divide(noise, 2)), _LEAST_DETAIL)
    return np.asarray(np.abs(detail) > least[..., None, None].astype(np.float32))


@dataclass(frozen=True, eq=False)
class Slices:
    """A scan, its coarse `grid`, each slice's outline (or NaN), and the rods that it holds."""

    scan: Grid
    grid: Grid
    outlines: Floats
    rods: Sequence[Rod]

    def band(self, slices: range, inner: float, outer: float) -> Array:
        """The coarse pixels between these shares of the phantom's radius."""
        outline = np.median(self.outlines[slices], axis=0)
        distance, radius = rounded_distance(self.grid, outline), outline[2]
        return np.asarray((distance > inner * radius) & (distance < outer * radius))

    def body(self, slices: range) -> Array:
        """Where uniformity is judged: out of reach of the edge, the border and an axial wire."""
        radius = float(np.median(self.outlines[slices, 2]))
        inner = max(_BODY_INNER, min(_BODY_MOST_INNER, _BLUR_REACH / radius))
        body = self.band(slices, inner, min(_BODY_OUTER, 1 - _EDGE_REACH / radius))
        rows, columns = (math.ceil(_BLUR_REACH / pitch) for pitch in self.grid.pitch)
        body[:rows] = body[-rows:] = body[:, :columns] = body[:, -columns:] = False
        return body

    def part(self, slices: range) -> Grid:
        return Grid(self.grid.pixels[slices.start : slices.stop], self.grid.pitch, self.grid.origin)

    def sections(self) -> Iterator[range]:
        """Runs of slices in which the phantom has one radius."""
        radii = self.outlines[:, 2]
        for run in runs_of(~np.isnan(radii)):
            start = run.start
            for index in run:
                if abs(radii[index] / radii[start] - 1) > _RADIUS_CHANGE:
                    yield range(start, index)
                    start = index
            yield range(start, run.stop)

    def shading_and_noise(self, slices: range, inside: Array) -> tuple[Array, Floats]:
        """The smoothed values at some of the pixels `inside`, and the SD of the scan about them."""
        rows, columns = (at[:: 1 + len(at) // _SAMPLE_PIXELS] for at in np.nonzero(inside))
        shading = self.part(slices).blurred(_SHADING_BLUR)[:, rows, columns]
        own = np.rint(self.scan.index(*self.grid.place(rows, columns))).astype(int)
        return shading, slice_sds(self.scan.pixels[slices.start : slices.stop, *own] - shading)

    def uniform_runs(self) -> list[range]:
        found = []
        for section in self.sections():
            if (inside := self.body(section)).sum() < _FEWEST_BODY_PIXELS:
                continue
            shading, noise = self.shading_and_noise(section, inside)
            details = structure(self.part(section), inside, noise)[:, inside]
            busy = details.mean(axis=1) >= _MOST_BUSY
            busy |= [any(index in rod.span for rod in self.rods) for index in section]
            clean = ~ndimage.binary_dilation(busy) & (noise > 0)
            found += [section[run.start : run.stop] for run in steady_runs(clean, shading, noise)]
        return [run for run in found if len(run) >= min(_SHORTEST_RUN, len(self.outlines))]

    def squares(self, slices: range, sizes: Sequence[int]) -> tuple[int, list[Point]]:
        """The largest size at which enough clean squares fit, and their centres in pixels."""
        rows, columns = np.rint(self.grid.index(*self.scan.place(*np.indices(self.scan.shape))))
        last_row, last_column = np.subtract(self.grid.shape, 1)
        clean = self.clean(slices)[
            rows.clip(0, last_row).astype(int), columns.clip(0, last_column).astype(int)
        ]
        distance = self.scan.distance(tuple(np.median(self.outlines[slices, :2], axis=0)))
        found: list[tuple[int, list[Point]]] = []
        for size in sizes:
            found.append((size, self._placed(clean, distance, size, slices)))
            if len(found[-1][1]) >= _ENOUGH_SQUARES:
                break
        return max(found, key=lambda each: len(each[1]))

    def clean(self, slices: range) -> Array:
        """The coarse pixels that are clear of the axis, the edge, the rods and any structure."""
        inside, allowed = self.body(slices), self.band(slices, _SQUARES_INNER, _SQUARES_OUTER)
        if inside.sum() < _FEWEST_BODY_PIXELS:
            return np.zeros_like(inside)
        _, noise = self.shading_and_noise(slices, inside)
        mean, usual = self.grid.mean(slices), float(np.median(noise))
        level = float(np.median(mean.pixels[inside]))
        reach = _CLIP_SDS * usual
        shading = replace(mean, pixels=mean.pixels.clip(level - reach, level + reach))
        slope = np.hypot(*np.gradient(shading.blurred(_SHADING_BLUR), *mean.pitch))
        busy = slope > max(_STEEP * usual, _STEEP_OVER_USUAL * float(np.median(slope[inside])))
        busy |= structure(mean, inside, usual)
        busy |= structure(self.part(slices), inside, noise, sds=_SDS_AMONG_SLICES).any(axis=0)
        margin = [2 * round(2 / pitch) + 1 for pitch in self.grid.pitch]
        allowed &= ~ndimage.maximum_filter(busy, margin)
        for rod in self.rods:
            if set(rod.span) & set(slices):
                allowed &= self.grid.distance(rod.disk.center) > _ROD_CLEARANCE * rod.disk.radius
        return allowed

    def _placed(self, clean: Array, distance: Floats, size: int, slices: range) -> list[Point]:
        """Disjoint squares, innermost first. Each passes the check that a given square must."""
        cost = np.where(ndimage.minimum_filter(clean, size, mode="constant"), distance, np.inf)
        centers: list[Point] = []
        while len(centers) < _MOST_SQUARES and np.isfinite(cost.min()):
            row, column = divmod(int(cost.argmin()), cost.shape[1])
            top, left = row - size // 2, column - size // 2
            square = self.scan.pixels[
                slices.start : slices.stop, top : top + size, left : left + size
            ]
            sound = Square(square, self.scan.pitch).is_uniform()
            reach = size if sound else size // _TRIES_PER_SIDE
            cost[
                max(0, row - reach + 1) : row + reach, max(0, column - reach + 1) : column + reach
            ] = np.inf
            if sound:
                centers.append((row - 0.5, column - 0.5))
        return centers


def steady_runs(clean: Array, shading: Array, noise: Floats) -> Iterator[range]:
    """Splits the runs of clean slices where their shading, at several places, or noise changes."""
    for run in runs_of(clean):
        start, total = run.start, np.zeros(shading.shape[1])
        for index in run:
            if index > start:
                usual, change = noise[start:index].mean(), shading[index] - total / (index - start)
                if (
                    np.sqrt(np.mean(change**2)) > _SHADING_CHANGE * usual
                    or abs(math.log(noise[index] / usual)) > _NOISE_CHANGE
                ):
                    yield range(start, index)
                    start, total = index, np.zeros_like(total)
            total += shading[index]
        yield range(start, run.stop)


class Square:
    """One place in several slices, which is to hold noise alone."""

    def __init__(self, pixels: Array, pitch: Point) -> None:
        # In pixels, so that the detail is neither finer than they are nor coarser than the square.
        coarsest = max(1, min(pixels.shape[1:]) / _SCALES_PER_SIDE)
        self._scale = float(np.clip(1 / max(pitch), 1, coarsest))
        self._grid = Grid(pixels.astype(np.float32), (1, 1))
        fine = self._grid.pixels - self._grid.blurred(_SHADING_BLUR * self._scale)
        self.noise = slice_sds(fine.reshape(len(pixels), -1))
        self.busy = np.asarray(self._has_structure(self._grid, self.noise).any(axis=(1, 2)))

    def _has_structure(self, grid: Grid, noise: Floats | float) -> Array:
        everywhere = np.ones(grid.shape, bool)
        return structure(grid, everywhere, noise, sds=_SDS_IN_SQUARE, scale=self._scale)

    def is_uniform(self, slices: Array | slice = slice(None)) -> bool:
        """In each of these slices, and in their mean, which shows fainter things."""
        mean = Grid(self._grid.pixels[slices].mean(axis=0), (1, 1))
        fixed = self._has_structure(mean, float(np.median(self.noise[slices])) / 2)
        return not (self.busy[slices].any() or fixed.any())
