"""What is taken off a square before its spectrum is measured, and what that costs the spectrum.

A fitted trend takes noise with it, at the lowest frequencies, and the square's edges blur the
rest. Both are known exactly for a given spectrum, so they can be undone for a smooth one.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft
from scipy.optimize import nnls

from dprime._support.arguments import Array, Floats, Point, Shape
from dprime.pixels.geometry import radial_frequencies

_FIRST_KNOT = 3.5  # in cycles across the square; below it, the spectrum is taken to be straight
_KNOT_RATIO = 1.5  # a CT spectrum is nearly straight over so short a span
# Twice the side holds every lag. Small squares can afford more, which resolves their low end.
_SMALL_SQUARE_PIXELS, _TIMES_FINER_IF_SMALL = 1 << 14, 4
_REWEIGHTINGS, _MOST_ITERATIONS = 3, 1000
_LEAST_RING, _LEAST_EXPECTED = 1e-9, 1e-12  # of the peak, so that nothing is divided by zero
_LEAST_AT_ZERO = 0.01  # of the first knot's power: the mean is never seen without error
_LEAKAGE_KEPT = 0.3  # a steep spectrum's leakage cannot be told from its power


def hann(side: int) -> Floats:
    return np.cos(np.pi * (np.arange(side) - (side - 1) / 2) / side) ** 2


@dataclass(frozen=True)
class Detrending:
    """Polynomials up to `degree` are taken off. With `taper`, a Hann window follows."""

    shape: Shape
    spacing: Point
    degree: int
    taper: bool

    def _factors(self, side: int) -> Floats:
        """Along one side: orthonormal polynomials, and a taper with a mean square of one."""
        t = np.arange(side) - (side - 1) / 2
        taper = hann(side) if self.taper else np.ones(side)
        lines = np.array([np.ones(side), t, t**2 - np.mean(t**2), taper])
        lines /= np.linalg.norm(lines, axis=1, keepdims=True)
        lines[3] *= math.sqrt(side)
        return lines

    @property
    def terms(self) -> Floats:
        """An orthonormal basis of the polynomials."""
        down, across = map(self._factors, self.shape)
        pairs = [(i, j) for i in range(3) for j in range(3) if i + j <= self.degree]
        return np.array([np.outer(down[i], across[j]) for i, j in pairs])

    @property
    def window(self) -> Floats:
        down, across = map(self._factors, self.shape)
        return np.outer(down[3], across[3])

    def for_core(self, stack: Array, *, ensemble: bool) -> tuple[Any, ...]:
        """With `ensemble`, the stack's mean image is taken off in place of the polynomials."""
        down, across = map(self._factors, self.shape)
        if not ensemble:
            return down, across, self.degree, None
        down[3] *= math.sqrt(len(stack) / (len(stack) - 1))
        return down, across, self.degree, stack.mean(axis=0, dtype=np.float64)

    @property
    def finer(self) -> Shape:
        """A grid with room for the covariance between any two pixels."""
        times = _TIMES_FINER_IF_SMALL if math.prod(self.shape) <= _SMALL_SQUARE_PIXELS else 2
        return times * self.shape[0], times * self.shape[1]

    @property
    def knots(self) -> Floats:
        """Where the fitted spectrum may bend."""
        last = max(float(self.cycles(self.shape).max()), _KNOT_RATIO * _FIRST_KNOT)
        count = math.ceil(math.log(last / _FIRST_KNOT, _KNOT_RATIO))
        return np.array([0, *np.geomspace(_FIRST_KNOT, last, count + 1)])

    def cycles(self, shape: Shape) -> Floats:
        """The radial frequency on a grid of this shape, in cycles across the square."""
        side = float(min(np.multiply(self.shape, self.spacing)))
        return radial_frequencies(shape, self.spacing) * side

    def restored(self, power: Floats) -> Floats:
        """The noise's own spectrum, on a finer grid, by way of a smooth radial fit to `power`."""
        seen = _measured_pieces(self)
        ring = np.rint(self.cycles(self.shape)).astype(int).ravel()
        counts = np.bincount(ring)
        used = np.flatnonzero(counts)[1:]
        measured, *each = (
            np.bincount(ring, spectrum.ravel())[used] / counts[used] for spectrum in (power, *seen)
        )
        design, usual = np.transpose(each), measured
        for _ in range(_REWEIGHTINGS):  # a ring's scatter is in proportion to its power
            weights = np.sqrt(counts[used]) / np.maximum(usual, _LEAST_RING * measured.max())
            weighted = design * weights[:, None]
            amounts, _ = nnls(weighted, measured * weights, maxiter=_MOST_ITERATIONS)
            usual = design @ amounts
        expected = np.tensordot(amounts, seen, 1).clip(0)
        ratio = power / np.maximum(expected, _LEAST_EXPECTED * expected.max())
        ratio[0, 0] = ratio[(ring == 1).reshape(self.shape)].mean()
        amounts[0] = max(amounts[0], _LEAST_AT_ZERO * amounts[1])
        model = np.interp(self.cycles(self.finer), self.knots, amounts)
        floor = _LEAKAGE_KEPT * refined(expected, self.finer)
        return np.asarray(np.maximum(model, floor) * refined(ratio, self.finer))


def refined(table: Floats, finer: Shape) -> Floats:
    """A spectrum on a finer grid, by linear interpolation."""
    for axis, side in enumerate(table.shape):
        below, share = np.divmod(np.arange(finer[axis]) * side / finer[axis], 1)
        low, high = (table.take(below.astype(int) + step, axis, mode="wrap") for step in (0, 1))
        table = low + (high - low) * np.expand_dims(share, 1 - axis)
    return np.asarray(table)


@functools.lru_cache(maxsize=2)
def _measured_pieces(method: Detrending) -> Floats:
    """What the method measures on average, of a spectrum that is one at a knot and else zero."""
    (rows, columns), fine, knots = method.shape, method.cycles(method.finer), method.knots
    times = len(fine) // rows
    terms, window = method.terms, method.window
    padded, of_terms = fft.rfft2(terms, fine.shape), fft.fft2(window * terms)
    overlap = np.abs(fft.rfft2(window, fine.shape)) ** 2
    overlap = fft.irfft2(overlap, fine.shape)
    seen = []
    for heights in np.eye(len(knots)):
        half = np.interp(fine[:, : fine.shape[1] // 2 + 1], knots, heights)
        lags = fft.irfft2(half, fine.shape) * overlap
        untouched = fft.fft2(lags.reshape(times, rows, times, columns).sum(axis=(0, 2))).real
        # The covariance of each pixel with each term's weight, and of the weights themselves.
        with_terms = fft.irfft2(padded * half, fine.shape)[:, :rows, :columns]
        between = np.tensordot(terms, with_terms, ((1, 2), (1, 2)))
        taken = 2 * fft.fft2(window * with_terms) - np.tensordot(between, of_terms, 1)
        seen.append((untouched - (taken * of_terms.conj()).real.sum(axis=0)) / (rows * columns))
    return np.array(seen)
