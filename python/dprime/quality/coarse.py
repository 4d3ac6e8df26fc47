"""Slices on a coarser grid, on which a phantom is searched. Lengths are in millimetres."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft

from dprime._statistics.sums import robust_sd
from dprime._support.arguments import Array, Floats, Point
from dprime.pixels.geometry import frequencies
from dprime.pixels.stacks import filter_images

_FEWEST_BINS = 16  # along a side, so that a small image keeps its shapes


@dataclass(frozen=True, eq=False)
class Grid:
    """Pixels `pitch` apart, of which the first lies at `origin` from the scan's first pixel."""

    pixels: Array
    pitch: Point
    origin: Point = (0.0, 0.0)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[-2], self.pixels.shape[-1]

    def binned(self, width: float) -> "Grid":
        """With pixels about `width` wide, as float32."""
        down, across = (
            max(1, min(round(width / pitch), side // _FEWEST_BINS))
            for pitch, side in zip(self.pitch, self.shape, strict=True)
        )
        rows, columns = self.shape[0] // down, self.shape[1] // across
        total = np.zeros((*self.pixels.shape[:-2], rows, columns), np.float32)
        for top, left in np.ndindex(down, across):
            total += self.pixels[..., top::down, left::across][..., :rows, :columns]
        total /= down * across
        return Grid(
            total,
            (self.pitch[0] * down, self.pitch[1] * across),
            self.place((down - 1) / 2, (across - 1) / 2),
        )

    def place(self, row: Array | float, column: Array | float) -> tuple[Any, Any]:
        return self.origin[0] + row * self.pitch[0], self.origin[1] + column * self.pitch[1]

    def index(self, y: Array | float, x: Array | float) -> Floats:
        return np.array(
            [(y - self.origin[0]) / self.pitch[0], (x - self.origin[1]) / self.pitch[1]]
        )

    def distance(self, center: Point) -> Floats:
        y, x = self.place(*np.ogrid[: self.shape[0], : self.shape[1]])
        return np.asarray(np.hypot(y - center[0], x - center[1]))

    def around(self, center: Point, reach: float) -> "Grid":
        """The part within `reach` of `center` along each axis."""
        top, left = np.maximum(0, np.floor(self.index(center[0] - reach, center[1] - reach)))
        bottom, right = np.maximum(0, np.ceil(self.index(center[0] + reach, center[1] + reach)) + 1)
        part = self.pixels[..., int(top) : int(bottom), int(left) : int(right)]
        return Grid(part, self.pitch, self.place(top, left))

    def mean(self, slices: range) -> "Grid":
        image = self.pixels[slices.start : slices.stop].mean(axis=0, dtype=np.float64)
        return Grid(image, self.pitch, self.origin)

    def blurred(self, width: float, less: float | None = None) -> Array:
        """By a Gaussian of this SD, less one of another. The border is continued outwards."""
        margin = int(min(2 * (less or width) / min(self.pitch), max(self.shape))) + 1
        sides = [fft.next_fast_len(side + 2 * margin, real=True) for side in self.shape]
        ends = [(margin, new - old - margin) for new, old in zip(sides, self.shape, strict=True)]
        rows, columns = frequencies((sides[0], sides[1]))
        decay = -2 * np.pi**2 * ((rows / self.pitch[0]) ** 2 + (columns / self.pitch[1]) ** 2)
        transfer = np.exp(decay * width**2) - (np.exp(decay * less**2) if less else 0)
        padded = np.pad(self.pixels, [(0, 0)] * (self.pixels.ndim - 2) + ends, "symmetric")
        filtered = filter_images(padded.astype(np.float32, copy=False), transfer)
        return filtered[..., margin : margin + self.shape[0], margin : margin + self.shape[1]]


def slice_sds(values: Array) -> Floats:
    """Robust ones, of (slices, pixels) or one slice's pixels, whose median is about zero."""
    return np.asarray(robust_sd(values.T), np.float64)


def runs_of(flags: Array) -> Iterator[range]:
    edges = np.flatnonzero(np.diff(np.concatenate([[0], flags, [0]]).astype(int))).tolist()
    return map(range, edges[::2], edges[1::2])
