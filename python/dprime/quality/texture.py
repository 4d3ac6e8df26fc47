"""Noise that matches a texture, down to frequencies that no periodogram of its regions shows.

The log power is a broken line in log frequency, on a grid larger than the regions. It is fitted to
two things that a region's mean does not touch: the tapered periodogram, and the mean squared
difference of pixels that lie far apart.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from dprime import _core
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime._support.machine import thread_count
from dprime.noise import TabulatedNoise
from dprime.pixels.geometry import in_batches, radial_frequencies
from dprime.quality.detrending import Detrending, hann, refined

# Beyond this, a grid of four times the side costs too much, and one of twice serves.
_LARGE_SIDE = 256
_KNOTS_PER_OCTAVE, _NODES_PER_OCTAVE = 2, 12
_LAG_SHARES = (1 / 16, 1 / 8, 3 / 16, 1 / 4, 3 / 8, 1 / 2, 5 / 8, 3 / 4)  # of the side
_LINES = 16  # of each region, along each axis; their neighbours would add little
# The weights of the logarithms. A ring counts by the root of its size, up to a limit, and a bend
# counts less as the regions become more.
_LAG_WEIGHT, _MOST_RING_WEIGHT, _BEND_WEIGHT = 3.0, 5.0, 2.0
_LEAST_POWER = 1e-12  # of the peak


@dataclass(frozen=True, eq=False)
class Texture:
    """Means over `count` regions: of the periodogram on the rfft2 grid, of the squared differences
    at each lag, and of the square of a region's mean.
    """

    shape: Shape
    spacing: Point
    count: int
    power: Floats
    differences: Floats
    level: float

    @classmethod
    def of(cls, stack: Array, spacing: Point, shared: Floats) -> "Texture":
        """`shared` is the image that all the regions hold, and that is no noise."""
        count, *shape = stack.shape
        down, across, *_ = Detrending(tuple(shape), spacing, 0, True).for_core(
            stack, ensemble=False
        )
        power = _core.mean_power(stack, (down, across, 0, shared), thread_count()) / shared.size
        differences = _squared_differences(stack, shared, 0) + _squared_differences(
            stack, shared, 1
        )
        level = np.mean((stack.mean(axis=(1, 2), dtype=np.float64) - shared.mean()) ** 2)
        return cls(tuple(shape), spacing, count, power, differences / 2, float(level))

    @classmethod
    def joined(cls, parts: Sequence["Texture"], gain: float = 1) -> "Texture":
        """Of all their regions, with the power scaled by `gain`."""
        counts = [part.count for part in parts]
        power, differences, level = (
            gain * np.average([getattr(part, key) for part in parts], 0, counts)
            for key in ("power", "differences", "level")
        )
        return cls(parts[0].shape, parts[0].spacing, sum(counts), power, differences, float(level))

    @property
    def whole_power(self) -> Floats:
        """On the grid of fft2."""
        return mirrored(self.power, self.shape[1])

    def noise(self, shape: Shape, parent: int | Shape | None = None) -> TabulatedNoise:
        """By default, on a parent that is at least the grid of the fit."""
        model = _model_for(self.shape, self.spacing)
        quarter = model.fitted(self)
        # What is left in the periodogram is the texture's direction, and its finer detail.
        expected = _unfolded(model.periodogram(quarter), self.shape)
        ratio = self.whole_power / np.maximum(expected, _LEAST_POWER * expected.max())
        ratio[np.ix_([-1, 0, 1], [-1, 0, 1])] = 1
        quarter[0, 0] += max(0.0, self.level - model.level(quarter)) * math.prod(model.grid)
        table = _unfolded(quarter, model.grid) * refined(ratio, model.grid)
        usual = (
            model.grid
            if np.less_equal(shape, self.shape).all()
            else max(4 * max(shape), *model.grid)
        )
        return TabulatedNoise(
            np.maximum(table, _LEAST_POWER * table.mean()), shape, parent or usual
        )


def mirrored(half: Floats, columns: int) -> Floats:
    """A power on the grid of fft2, from that of rfft2."""
    return np.hstack([half, half[-np.arange(len(half)), (columns - 1) // 2 : 0 : -1]])


def _lags(side: int) -> Array:
    return np.rint(np.multiply(_LAG_SHARES, side)).astype(int).clip(1)


def _squared_differences(stack: Array, shared: Floats, axis: int) -> Floats:
    """Along one axis of the regions."""
    if axis == 0:
        stack, shared = stack.swapaxes(1, 2), shared.T
    step, side = max(1, len(shared) // _LINES), shared.shape[1]
    products, count = np.zeros((side, side)), 0
    for batch in in_batches(stack):
        lines = (batch[:, step // 2 :: step] - shared[step // 2 :: step]).reshape(-1, side)
        lines -= lines[:, :1].copy()
        products, count = products + lines.T @ lines, count + len(lines)
    squares = products.diagonal()
    gaps = (squares + squares[:, None] - 2 * products) / count
    return np.array([gaps.diagonal(lag).mean() for lag in _lags(side)])


def _unfolded(quarter: Floats, shape: Shape) -> Floats:
    rows, columns = (np.minimum(np.arange(side), side - np.arange(side)) for side in shape)
    return np.asarray(quarter[np.ix_(rows, columns)])


class _Model:
    """What regions show on average of a spectrum, which is given on a quarter of the grid."""

    def __init__(self, shape: Shape, spacing: Point) -> None:
        side = max(shape) * (4 if max(shape) <= _LARGE_SIDE else 2)
        self.grid, self._shape, f = (side, side), shape, np.fft.rfftfreq(side)
        self._weights = np.where((f == 0) | (f == 0.5), 1, 2) / side
        self._cosines = [np.cos(2 * np.pi * np.outer(range(n), f)) * self._weights for n in shape]
        self._seen = [self._through_taper(own) for own in self._cosines]
        radii = np.hypot(f[:, None] / spacing[0], f / spacing[1])
        radii[0, 0] = min(radii[0, 1], radii[1, 0])
        self._octaves = np.log2(radii / radii[0, 0])

        rings = radial_frequencies(shape, spacing) * min(np.multiply(shape, spacing))
        self._ring = np.rint(rings).astype(int)
        self._ring[np.ix_([-1, 0, 1], [-1, 0, 1])] = 0  # the taper spreads the mean that far
        self._sizes = np.bincount(self._ring.ravel())
        self._used = np.flatnonzero(self._sizes)[1:]

        top = float(self._octaves.max())
        self._nodes = np.linspace(0, top, math.ceil(top * _NODES_PER_OCTAVE) + 1)
        self._knots = np.linspace(0, top, math.ceil(top * _KNOTS_PER_OCTAVE) + 1)
        self._design = np.transpose([self._of_node(node) for node in range(len(self._nodes))])

    @staticmethod
    def _through_taper(cosines: Floats) -> Floats:
        """From the grid's frequencies to the periodogram's, along one axis."""
        lags = np.arange(side := len(cosines))
        taper = hann(side)
        overlap = np.correlate(taper, taper, "full")[side - 1 :] / np.sum(taper**2)
        waves = np.cos(2 * np.pi * np.outer(np.fft.rfftfreq(side), lags))
        return np.asarray((waves * overlap * np.where(lags, 2, 1)) @ cosines)

    def periodogram(self, quarter: Floats) -> Floats:
        """The spectrum may be cut off where it is zero."""
        rows, columns = quarter.shape
        return np.asarray(self._seen[0][:, :rows] @ quarter @ self._seen[1][:, :columns].T)

    def level(self, quarter: Floats) -> float:
        """The variance of a region's mean."""
        down, across = (
            np.r_[len(own), 2 * np.arange(len(own) - 1, 0, -1)] @ own / len(own) ** 2
            for own in self._cosines
        )
        return float(down @ quarter @ across)

    def _in_rings(self, power: Floats) -> Floats:
        return np.bincount(self._ring.ravel(), power.ravel())[self._used] / self._sizes[self._used]

    def _of_node(self, node: int) -> Floats:
        """The rings and the differences of a spectrum that is one at a node, and else zero."""
        step, at = self._nodes[1], self._nodes[node]
        rows, columns = (
            np.sum(edge < at + step) for edge in (self._octaves[:, 0], self._octaves[0])
        )
        quarter = np.maximum(0, 1 - np.abs(self._octaves[:rows, :columns] - at) / step)
        summed = quarter @ self._weights[:columns], self._weights[:rows] @ quarter
        differences = sum(
            (own[0] - own[_lags(len(own))])[:, : len(power)] @ power
            for own, power in zip(self._cosines, summed, strict=True)
        )
        rings = self._in_rings(_unfolded(self.periodogram(quarter), self._shape))
        return np.concatenate([np.maximum(rings, 0), differences])

    def fitted(self, texture: Texture) -> Floats:
        rings = self._in_rings(texture.whole_power)
        measured = np.concatenate([rings, texture.differences])
        measured = np.log(np.maximum(measured, _LEAST_POWER * measured.max()))
        of_rings = np.minimum(np.sqrt(self._sizes[self._used]) / 2, _MOST_RING_WEIGHT)
        weights = np.concatenate([of_rings, np.full(len(_LAG_SHARES), _LAG_WEIGHT)])
        units = np.eye(len(self._knots))
        between = np.transpose([np.interp(self._nodes, self._knots, unit) for unit in units])
        bends = _BEND_WEIGHT / math.sqrt(texture.count) * np.diff(units, 2, axis=0)

        def misfit(logs: Floats) -> Floats:
            expected = self._design @ np.exp(between @ logs)
            return np.concatenate([weights * (np.log(expected) - measured), bends @ logs])

        def slopes(logs: Floats) -> Floats:
            shares = self._design * np.exp(between @ logs)
            return np.vstack([(weights / shares.sum(axis=1))[:, None] * shares @ between, bends])

        octaves = np.log2(self._used * self.grid[0] / min(self._shape))
        start = np.interp(self._knots, octaves, measured[: len(rings)])
        logs = least_squares(misfit, start, slopes, method="lm").x
        return np.asarray(np.exp(np.interp(self._octaves, self._knots, logs)))


_model_for = functools.lru_cache(maxsize=2)(_Model)
