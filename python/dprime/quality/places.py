"""The spectrum of several squares together, and without each place in turn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from dprime import _core
from dprime._statistics.student import StandardError, log_error
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Point
from dprime._support.machine import thread_count
from dprime.pixels.geometry import spans
from dprime.quality.spectrum import Detrend, NoisePowerSpectrum, measured_spectrum, nps

_FEWEST_SQUARES = 4
_QUARTERS_SHARING = 1.5  # quarters touch, and so share more of their noise than squares do
_BATCH_PIXELS = 1 << 21  # which bounds the memory of the transforms


@dataclass(frozen=True, eq=False)
class Places:
    """Each square is a place or, if there are too few of them, each quarter of a square."""

    spectrum: NoisePowerSpectrum
    without_each: list[NoisePowerSpectrum]
    means: Floats
    quartered: bool

    @classmethod
    def of(
        cls,
        squares: Sequence[Array],
        spacing: Point,
        detrend: Detrend = "quadratic",
        taper: bool | None = False,
    ) -> "Places":
        """A phantom's shading differs between the squares, and is still no noise."""
        stacks = [check.kernel_view("regions", each) for each in squares]
        if taper is None:
            methods = (nps(each, spacing, detrend=detrend).method for each in stacks)
            taper = any(method and method.taper for method in methods)
        # Each square has its own mean image, which "ensemble" takes off.
        spectra = [measured_spectrum(each, spacing, detrend, taper) for each in stacks]
        powers = np.array([each.power for each in spectra])
        means = np.array([each.mean(dtype=np.float64) for each in squares])
        whole = replace(spectra[0], power=powers.mean(axis=0))
        if quartered := len(squares) < _FEWEST_SQUARES:
            powers = np.concatenate([_by_quarter(each, whole, detrend) for each in squares])
            pictures = [each.mean(axis=0, dtype=np.float64) for each in squares]
            means = np.array([each[box].mean() for each in pictures for box in _quarters(each)])
        rest = np.maximum(powers.sum(axis=0) - powers, 0) / (len(powers) - 1)
        return cls(whole, [replace(whole, power=each) for each in rest], means, quartered)

    def mean_error(self) -> StandardError:
        return StandardError.of_mean(self.means)

    def sd_interval(self, confidence: float) -> tuple[float, float]:
        """The upper limit allows for the noise that the fitted trend took with it."""
        spectrum, error = self.spectrum, self.log_error([each.sd for each in self.without_each])
        low, high = error.about_log(spectrum.sd, confidence)
        taken = len(spectrum.method.terms) / spectrum.power.size if spectrum.method else 0
        return low, high / math.sqrt(1 - taken)

    def log_error(self, values: Sequence[float], reach: float = 0) -> StandardError:
        return log_error(values, self.widening(reach))

    def centers(self, squares: Sequence[Point]) -> tuple[Floats, float]:
        """Of the places, from those of the squares, and their side. All are in pixels."""
        side = len(self.spectrum.power)
        centers = np.floor(np.subtract(squares, side / 2 - 1)) + (side - 1) / 2  # on whole pixels
        if not self.quartered:
            return centers, side
        corners = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) * side / 4
        return (centers[:, None] + corners).reshape(-1, 2), side / 2

    def widening(self, reach: float) -> float:
        """Of the error of a measure that draws on pixels `reach` mm apart.

        Quarters then share their noise, and the few lowest frequencies make the error lopsided.
        """
        side = min(np.multiply(self.spectrum.power.shape, self.spectrum.spacing))
        sharing = _QUARTERS_SHARING if self.quartered else 1
        return float(1 + sharing * reach / side)


def _quarters(image: Array) -> list[tuple[slice, slice]]:
    down, across = ([slice(side // 2), slice(side // 2, side)] for side in image.shape[-2:])
    return [(rows, columns) for rows in down for columns in across]


def _by_quarter(square: Array, whole: NoisePowerSpectrum, detrend: Detrend) -> Floats:
    """Four parts whose mean is the square's spectrum, at its own frequencies."""
    assert whole.method is not None
    parts = np.zeros((4, *square.shape[1:]))
    steps = whole.method.for_core(square, ensemble=detrend == "ensemble")
    for start, count in spans(len(square), max(1, _BATCH_PIXELS // square[0].size)):
        batch = check.kernel_view("regions", square[start : start + count])
        values = _core.detrend(batch, steps, thread_count())
        transform = fft.fft2(values).conj()
        for part, box in zip(parts, _quarters(values), strict=True):
            quarter = np.zeros_like(values)
            quarter[:, *box] = values[:, *box]
            part += (fft.fft2(quarter) * transform).real.sum(axis=0)
    return np.asarray(parts * 4 * np.prod(whole.spacing) / square.size)
