"""The noise power spectrum."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dprime import _core
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime._support.machine import default_threads, thread_count
from dprime._support.shared import shared_property
from dprime.errors import InputError
from dprime.noise import TabulatedNoise
from dprime.pixels.geometry import radial_frequencies
from dprime.pixels.stacks import correlate
from dprime.quality.detrending import Detrending
from dprime.quality.texture import Texture, mirrored

Detrend = Literal["mean", "plane", "quadratic", "ensemble"]
_DEGREES = {"mean": 0, "plane": 1, "quadratic": 2}

LEAST_SIDE = 8  # in a smaller region, the trend would take much of the noise
_SMOOTHING = np.array([1, 4, 6, 4, 1])  # binomial, with an SD of one ring
_ROUNDING = 1e-9  # it keeps the ring that lies just at Nyquist
_LEAST_VARIANCE = 1e-24  # of the largest value's square; less is rounding, and no noise
# The usual band, in cycles across the region and per pixel: above the trend and below aliasing.
_BAND_LOW, _BAND_HIGH = 4, 0.25
_FEWEST_FREQUENCIES = 3  # one more than the fit's terms
# The rings that show a spectrum's low end, above the trend, and those that it is compared with.
_LOW_RINGS, _NEXT_RINGS = slice(2, 4), slice(5, 8)
_RISING = 1.3  # their ratio for an exponent of 0.3
_NEAR_PEAK, _FALLING = 0.7, 1.5  # the low end over the peak, and over the upper half of the rings
_LEAKING = 1.1  # what a spectrum's upper half may gain from going untapered
_REFITS = 4  # the taper's lift depends on the exponent, and so is found with it


@dataclass(frozen=True, eq=False)
class NoisePowerSpectrum:
    """A measured noise power spectrum, as `nps` returns it.

    Attributes
    ----------
    power : ndarray, shape (rows, columns)
        The spectrum after detrending, in the order of NumPy's fft2, in value² mm².
    spacing : tuple of float
        The (row, column) sides of a pixel, in mm.
    frequencies, radial, smoothed : ndarray
        The frequencies of rings in cycles per mm, the mean power in each ring, and the same after
        smoothing.
    sd : float
        The SD of a pixel after detrending.
    peak_frequency, mean_frequency : float
        Where the smoothed profile peaks, and the profile's mean frequency, in cycles per mm.
    """

    power: Floats
    spacing: Point
    method: Detrending | None = field(default=None, repr=False)
    #: What shows the lowest frequencies, if the spectrum rises towards them.
    texture: Texture | None = field(default=None, repr=False)

    @shared_property
    def frequencies(self) -> Floats:
        """Those of the rings, in cycles per mm, up to Nyquist."""
        step = 1 / min(np.multiply(self.power.shape, self.spacing))
        return np.asarray(step * np.arange(int(0.5 / max(self.spacing) / step + _ROUNDING) + 1))

    @shared_property
    def radial(self) -> Floats:
        """The mean power in each ring."""
        f = radial_frequencies(self.power.shape, self.spacing).ravel()
        ring, rings = np.rint(f / self.frequencies[1]).astype(int), len(self.frequencies)
        return np.bincount(ring, self.power.ravel())[:rings] / np.bincount(ring)[:rings]

    @property
    def smoothed(self) -> Floats:
        """`radial`, smoothed over neighbouring rings."""
        padded = np.pad(self.radial, len(_SMOOTHING) // 2, mode="edge")
        return np.convolve(padded, _SMOOTHING, "valid") / int(_SMOOTHING.sum())

    @property
    def sd(self) -> float:
        """The pixel SD after detrending: the root of the spectrum's integral."""
        return math.sqrt(self.power.mean() / math.prod(self.spacing))

    @property
    def peak_frequency(self) -> float:
        """Where `smoothed` peaks."""
        return float(self.frequencies[self.smoothed.argmax()])

    @property
    def mean_frequency(self) -> float:
        """The mean frequency of the radial profile."""
        return float(self.frequencies @ self.radial / self.radial.sum())

    def noise(self, shape: int | Shape, parent: int | Shape | None = None) -> TabulatedNoise:
        """Returns a background with this spectrum, for `predict`, `Ideal` or sampling.

        It has the same pixels, and the power that detrending took from the lowest frequencies. If
        the spectrum rises towards those, only a trend that all the regions share is left out.

        Parameters
        ----------
        shape : int or tuple of int
            One side of a square field, or (rows, columns), in pixels.
        parent : int or tuple of int, optional
            The periodic grid, in pixels, from which fields are cut. The default is four times the
            longer side of a field or, if the spectrum rises so, of the regions.
        """
        sides = check.image_shape("shape", shape)
        if self.texture is not None:
            return self.texture.noise(sides, parent)
        table = self.power / math.prod(self.spacing)
        if self.method is None:
            table[0, 0] = (table[0, 1] + table[1, 0]) / 2
        else:
            table = self.method.restored(table)
        return TabulatedNoise(table, sides, parent)


def nps(
    regions: ArrayLike,
    spacing: float | Point = 1.0,
    *,
    detrend: Detrend = "quadratic",
    taper: bool | None = None,
    threads: int | None = None,
) -> NoisePowerSpectrum:
    """Measures the noise power spectrum: the mean of |DFT(detrended region)|² Δx Δy / (Nx Ny).

    Parameters
    ----------
    regions : array_like, shape (regions, rows, columns)
        Uniform regions of at least 8 x 8 pixels.
    spacing : float or tuple of float
        The side of a pixel in mm, or its (row, column) sides.
    detrend : {"quadratic", "plane", "mean", "ensemble"}
        The polynomial to take off each region. With "ensemble", the mean region is taken off all.
    taper : bool, optional
        Whether to apply a Hann window, without which a steep spectrum leaks into its high
        frequencies. By default it is applied where such a spectrum does.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    NoisePowerSpectrum
        The 2-D `power`, with its radial profile and summary measures.

    Examples
    --------
    >>> import dprime as dp
    >>> round(dp.quality.nps(10 * dp.noise.white(100, 64, seed=1), spacing=0.5).sd, 1)
    10.0
    """
    stack, pitch = _checked(regions, spacing, detrend)
    with default_threads(thread_count(threads)):
        plain = measured_spectrum(stack, pitch, detrend, bool(taper))
        rings = plain.radial
        low = max(rings[1], rings[_LOW_RINGS].mean())
        following = rings[_NEXT_RINGS].mean() if len(rings) > _NEXT_RINGS.start else rings[-1]
        if low < max(_NEAR_PEAK * rings[1:].max(), _FALLING * _upper_half(plain)):
            return plain
        found = plain
        if taper is None:
            tapered = measured_spectrum(stack, pitch, detrend, True)
            found = tapered if _upper_half(plain) > _LEAKING * _upper_half(tapered) else plain
        if low < _RISING * following:
            return found
        return replace(found, texture=_texture(stack, plain.method, detrend))


def _checked(regions: ArrayLike, spacing: float | Point, detrend: Detrend) -> tuple[Array, Point]:
    check.choice("detrend", detrend, (*_DEGREES, "ensemble"))
    stack = check.as_stack("regions", check.kernel_view("regions", regions))
    count, rows, columns = stack.shape
    pitch = check.pixel_spacing("spacing", spacing)
    if min(rows, columns) < LEAST_SIDE or (detrend == "ensemble" and count < 2):
        raise InputError(
            f"regions has shape {stack.shape}; give {LEAST_SIDE} x {LEAST_SIDE} or more, and two "
            "to subtract"
        )
    return stack, pitch


def measured_spectrum(
    stack: Array, pitch: Point, detrend: Detrend, taper: bool
) -> NoisePowerSpectrum:
    """As it is measured, with nothing on the frequencies that the trend took."""
    _, rows, columns = stack.shape
    method = Detrending((rows, columns), pitch, _DEGREES.get(detrend, 0), taper)
    steps = method.for_core(stack, ensemble=detrend == "ensemble")
    try:
        half = _core.mean_power(stack, steps, thread_count())
    except _core.NonFiniteError:
        check.explain_non_finite(regions=stack)
    if half.mean() <= _LEAST_VARIANCE * rows * columns * float(np.abs(stack[0]).max()) ** 2:
        raise InputError("regions has no noise, so it has no spectrum")
    power = mirrored(half, columns) * math.prod(pitch) / (rows * columns)
    return NoisePowerSpectrum(power, pitch, method)


def _upper_half(spectrum: NoisePowerSpectrum) -> float:
    """The geometric mean, to which a ring with little power matters as much as any."""
    rings = spectrum.radial[len(spectrum.radial) // 2 :]
    return float(np.exp(np.log(np.maximum(rings, _LEAST_VARIANCE * spectrum.power.max())).mean()))


def _texture(stack: Array, method: Detrending | None, detrend: Detrend) -> Texture:
    assert method is not None
    shared = stack.mean(axis=0, dtype=np.float64)
    if detrend == "ensemble":
        return Texture.joined([Texture.of(stack, method.spacing, shared)], 1 + 1 / (len(stack) - 1))
    trend = np.einsum("t,tyx->yx", correlate(shared, method.terms), method.terms)
    return Texture.of(stack, method.spacing, trend)


def power_law_exponent(
    regions: ArrayLike,
    spacing: float | Point = 1.0,
    *,
    band: tuple[float, float] | None = None,
    threads: int | None = None,
) -> float:
    """Fits k / f^β to the tapered noise spectrum, with each octave weighted alike.

    Parameters
    ----------
    regions : array_like, shape (regions, rows, columns)
        Regions of the texture.
    spacing : float or tuple of float
        The side of a pixel in mm, or its (row, column) sides.
    band : tuple of float, optional
        The frequencies to fit, in cycles per mm. The default runs from four cycles across the
        region to half of Nyquist.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    float
        The exponent β.

    Examples
    --------
    >>> import dprime as dp
    >>> fields = dp.PowerLawNoise(beta=3, shape=128).sample(50, seed=1)
    >>> round(dp.quality.power_law_exponent(fields), 1)
    3.0
    """
    stack, pitch = _checked(regions, spacing, "plane")
    with default_threads(thread_count(threads)):
        return fit_power_law(measured_spectrum(stack, pitch, "plane", True), band)[0]


def fit_power_law(
    spectrum: NoisePowerSpectrum, band: tuple[float, float] | None = None
) -> tuple[float, float]:
    """β and k, from a tapered spectrum."""
    low, high = band or (_BAND_LOW * spectrum.frequencies[1], _BAND_HIGH / max(spectrum.spacing))
    f = radial_frequencies(spectrum.power.shape, spectrum.spacing)
    inside = (f >= low) & (f <= high) & (f > 0) & (spectrum.power > 0)
    if len(np.unique(f[inside])) < _FEWEST_FREQUENCIES:
        raise InputError(
            f"the band from {low:g} to {high:g} per mm holds too few frequencies to fit; widen it "
            "or use larger regions"
        )
    f, log_power, beta = f[inside], np.log(spectrum.power[inside]), 0.0
    for _ in range(_REFITS):
        # The taper blurs the spectrum, with a variance of a third of a step, which lifts a steep
        # one at its low end.
        lift = np.log1p((beta * spectrum.frequencies[1] / f) ** 2 / 6)
        slope, log_k = np.polyfit(np.log(f), log_power - lift, 1, w=1 / f)
        beta = -float(slope)
    return beta, math.exp(log_k)
