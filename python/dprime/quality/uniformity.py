"""Where a phantom is uniform: runs of slices, and squares for the noise. Lengths are in mm."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from dprime._support.arguments import Array, Floats, Point
from dprime.quality.coarse import Grid, robust_sd, runs_of
from dprime.quality.rods import Rod

_MOST_SQUARES = 8
_SHORTEST_RUN = 3
_STEEP = 0.1  # SDs of the noise per mm


def structure(
    grid: Grid, inside: Array, noise: Floats | float, *, sds: float = 5, scale: float = 1
) -> Array:
    """Where detail of a few millimetres stands out of the rest, and of half a pixel's `noise`."""
    detail = grid.blurred(scale, 3 * scale)
    for axis, (side, pitch) in enumerate(zip(grid.shape, grid.pitch, strict=True)):
        # The border mirrors the noise, which doubles its variance there.
        depth = (np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5) * pitch / scale
        detail /= np.expand_dims(
            np.sqrt(1 + 1.5 * np.exp(-(depth**2) / 4), dtype=np.float32), 1 - axis
        )
    least = np.maximum(sds * robust_sd(detail[..., inside][..., ::3]), np.divide(noise, 2))
    return np.asarray(np.abs(detail) > np.maximum(least, 1e-3)[..., None, None].astype(np.float32))


@dataclass(frozen=True, eq=False)
class Slices:
    """A scan, its coarse `grid`, each slice's outline (or NaN), and the rods that it holds."""

    scan: Grid
    grid: Grid
    outlines: Floats
    rods: Sequence[Rod]

    def band(self, slices: range, inner: float, outer: float) -> Array:
        """The coarse pixels between these shares of the phantom's radius."""
        y, x, radius = np.median(self.outlines[slices], axis=0)
        distance = self.grid.distance((y, x))
        return np.asarray((distance > inner * radius) & (distance < outer * radius))

    def body(self, slices: range) -> Array:
        """Where uniformity is judged: out of reach of the edge, the border and an axial wire."""
        radius = float(np.median(self.outlines[slices, 2]))
        found = self.band(slices, max(0.15, min(0.25, 7 / radius)), min(0.65, 1 - 10 / radius))
        rows, columns = (math.ceil(7 / pitch) for pitch in self.grid.pitch)
        found[:rows] = found[-rows:] = found[:, :columns] = found[:, -columns:] = False
        return found

    def part(self, slices: range) -> Grid:
        return Grid(self.grid.pixels[slices.start : slices.stop], self.grid.pitch, self.grid.origin)

    def sections(self) -> Iterator[range]:
        """Runs of slices in which the phantom has one radius."""
        radii = self.outlines[:, 2]
        for run in runs_of(~np.isnan(radii)):
            start = run.start
            for index in run:
                if abs(radii[index] / radii[start] - 1) > 0.02:
                    yield range(start, index)
                    start = index
            yield range(start, run.stop)

    def shading_and_noise(self, slices: range, inside: Array) -> tuple[Array, Floats]:
        """The smoothed values at some of the pixels `inside`, and the SD of the scan about them."""
        rows, columns = (each[:: 1 + len(each) // 4000] for each in np.nonzero(inside))
        shading = self.part(slices).blurred(4)[:, rows, columns]
        own = np.rint(self.scan.index(*self.grid.place(rows, columns))).astype(int)
        return shading, robust_sd(self.scan.pixels[slices.start : slices.stop, *own] - shading)

    def uniform_runs(self) -> list[range]:
        found = []
        for section in self.sections():
            if (inside := self.body(section)).sum() < 30:
                continue
            shading, noise = self.shading_and_noise(section, inside)
            busy = structure(self.part(section), inside, noise)[:, inside].mean(axis=1) >= 0.005
            busy |= [any(index in rod.span for rod in self.rods) for index in section]
            clean = ~ndimage.binary_dilation(busy) & (noise > 0)
            found += [section[run.start : run.stop] for run in steady_runs(clean, shading, noise)]
        return [run for run in found if len(run) >= min(_SHORTEST_RUN, len(self.outlines))]

    def squares(self, slices: range, sizes: Sequence[int]) -> tuple[int, list[Point]]:
        """The largest size at which three clean squares fit, and their centres in pixels."""
        rows, columns = np.rint(self.grid.index(*self.scan.place(*np.indices(self.scan.shape))))
        last_row, last_column = np.subtract(self.grid.shape, 1)
        clean = self.clean(slices)[
            rows.clip(0, last_row).astype(int), columns.clip(0, last_column).astype(int)
        ]
        distance = self.scan.distance(tuple(np.median(self.outlines[slices, :2], axis=0)))
        found: list[tuple[int, list[Point]]] = []
        for size in sizes:
            found.append((size, self._placed(clean, distance, size, slices)))
            if len(found[-1][1]) >= 3:
                break
        return max(found, key=lambda each: len(each[1]))

    def clean(self, slices: range) -> Array:
        """The coarse pixels that are clear of the axis, the edge, the rods and any structure."""
        inside, allowed = self.body(slices), self.band(slices, 0.1, 0.85)
        if inside.sum() < 30:
            return np.zeros_like(inside)
        _, noise = self.shading_and_noise(slices, inside)
        mean, usual = self.grid.mean(slices), float(np.median(noise))
        level = float(np.median(mean.pixels[inside]))
        # Clipped, so that a dense rod reaches no farther than any other structure.
        shading = replace(mean, pixels=mean.pixels.clip(level - 3 * usual, level + 3 * usual))
        slope = np.hypot(*np.gradient(shading.blurred(4), *mean.pitch))
        busy = slope > max(_STEEP * usual, 4 * float(np.median(slope[inside])))
        busy |= structure(mean, inside, usual)
        # Among many slices, noise alone would pass five SDs somewhere.
        busy |= structure(self.part(slices), inside, noise, sds=6).any(axis=0)
        margin = [2 * round(2 / pitch) + 1 for pitch in self.grid.pitch]
        allowed &= ~ndimage.maximum_filter(busy, margin)
        for rod in self.rods:
            if set(rod.span) & set(slices):
                allowed &= self.grid.distance(rod.disk.center) > 1.5 * rod.disk.radius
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
            reach = size if sound else size // 4
            cost[
                max(0, row - reach + 1) : row + reach, max(0, column - reach + 1) : column + reach
            ] = np.inf
            centers += [(row - 0.5, column - 0.5)] * sound
        return centers


def steady_runs(clean: Array, shading: Array, noise: Floats) -> Iterator[range]:
    """Splits the runs of clean slices where their shading, at several places, or noise changes."""
    for run in runs_of(clean):
        start, total = run.start, np.zeros(shading.shape[1])
        for index in run:
            if index > start:
                usual, change = noise[start:index].mean(), shading[index] - total / (index - start)
                if (
                    np.sqrt(np.mean(change**2)) > 0.75 * usual
                    or abs(math.log(noise[index] / usual)) > 0.2
                ):
                    yield range(start, index)
                    start, total = index, np.zeros_like(total)
            total += shading[index]
        yield range(start, run.stop)


class Square:
    """One place in several slices, which is to hold noise alone."""

    def __init__(self, pixels: Array, pitch: Point) -> None:
        # In pixels, so that the detail is neither finer than they are nor coarser than the square.
        self._scale = float(np.clip(1 / max(pitch), 1, max(1, min(pixels.shape[1:]) / 32)))
        self._grid = Grid(pixels.astype(np.float32), (1, 1))
        fine = self._grid.pixels - self._grid.blurred(4 * self._scale)
        self.noise = robust_sd(fine.reshape(len(pixels), -1))
        self.busy = np.asarray(self._has_structure(self._grid, self.noise).any(axis=(1, 2)))

    def _has_structure(self, grid: Grid, noise: Floats | float) -> Array:
        return structure(grid, np.ones(grid.shape, bool), noise, sds=7, scale=self._scale)

    def is_uniform(self, slices: Array | slice = slice(None)) -> bool:
        """In each of these slices, and in their mean, which shows fainter things."""
        mean = Grid(self._grid.pixels[slices].mean(axis=0), (1, 1))
        fixed = self._has_structure(mean, float(np.median(self.noise[slices])) / 2)
        return not (self.busy[slices].any() or fixed.any())
