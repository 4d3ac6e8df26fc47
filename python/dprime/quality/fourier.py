"""Detectability from a measured NPS and TTF."""

from __future__ import annotations

import functools
import math

import numpy as np
from scipy.special import j1

from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Point
from dprime._support.shared import shared
from dprime.observers.eye import EyeFilter
from dprime.pixels.geometry import radial_frequencies
from dprime.quality.spectrum import NoisePowerSpectrum
from dprime.quality.transfer import TaskTransferFunction

_GRID = (512, 512)
_RINGS = 2048
# A disk's image reaches so many diameters, and at least so many pixels, to hold its blur.
_REACH_DIAMETERS, _LEAST_REACH = 1.5, 16
_LEAST_PHASE = 1e-9  # in the place of zero, where J1(x) / x has only a limit


def fourier_d_prime(
    nps: NoisePowerSpectrum,
    ttf: TaskTransferFunction,
    *,
    diameter_mm: float,
    contrast: float,
    eye: EyeFilter | None = None,
) -> float:
    """Computes the NPW or NPWE d' of a disk from a measured noise spectrum and resolution.

    It is ∬ W² TTF² E² / √(∬ W² TTF² E⁴ NPS) up to Nyquist, with W the disk's spectrum and E the eye
    filter. It assumes linear, stationary imaging, so a denoiser that erases faint lesions can pass
    it.

    Parameters
    ----------
    nps : NoisePowerSpectrum
        The result of `nps`.
    ttf : TaskTransferFunction
        The result of `ttf`.
    diameter_mm : float
        The disk's diameter.
    contrast : float
        The disk's contrast, in pixel values.
    eye : EyeFilter, optional
        The eye filter of the NPWE observer.

    Returns
    -------
    float
        The d'. It is NaN if the TTF is withheld, or if the disk is over half as wide as the noise
        squares.

    Examples
    --------
    >>> import dprime as dp
    >>> noise = 10 * dp.noise.white(40, 64, seed=1)
    >>> rod = noise + dp.signals.disk(64, 24, amplitude=500)
    >>> nps = dp.quality.nps(noise, spacing=0.5)
    >>> ttf = dp.quality.ttf(rod, center=(31.5, 31.5), radius=12, spacing=0.5)
    >>> round(dp.quality.fourier_d_prime(nps, ttf, diameter_mm=5, contrast=10))
    9
    """
    size = check.positive("diameter_mm", diameter_mm)
    found = abs(check.number("contrast", contrast)) * Rings(nps).d_prime(ttf, size, eye)
    return found if resolves(nps, size) else math.nan


def resolves(nps: NoisePowerSpectrum, diameter_mm: float) -> bool:
    """Whether the squares are wide enough to show the noise at a disk's frequencies."""
    return bool(diameter_mm <= min(np.multiply(nps.power.shape, nps.spacing)) / 2)


class Rings:
    """A spectrum summed in thin rings, after which each disk and TTF costs little."""

    def __init__(self, nps: NoisePowerSpectrum) -> None:
        self._pixel = math.prod(nps.spacing)
        self._ring, self._f = _rings(nps.spacing)
        rows, columns = np.fft.fftfreq(_GRID[0])[:, None], np.fft.fftfreq(_GRID[1])
        self._power = nps.noise(_GRID, _GRID).power_at(rows, columns).ravel() * self._pixel

    @shared(keep=2)
    def _sums(self, eye: EyeFilter | None) -> tuple[Array, Array]:
        gain = _squared_gain(eye)
        return np.bincount(self._ring, gain), np.bincount(self._ring, gain**2 * self._power)

    def d_prime(
        self, ttf: TaskTransferFunction, diameter_mm: float, eye: EyeFilter | None
    ) -> float:
        """At unit contrast."""
        energy = _disk_spectrum(ttf, diameter_mm, self._f) ** 2
        response, variance = (float(np.sum(energy * each)) for each in self._sums(eye))
        return response / math.sqrt(variance * self._ring.size * self._pixel) if variance else 0.0


@functools.lru_cache(maxsize=2)
def _rings(spacing: Point) -> tuple[Array, Floats]:
    """The ring of each frequency of the grid, and each ring's mean frequency."""
    f = radial_frequencies(_GRID, spacing).ravel()
    ring = (f * (_RINGS / f.max())).astype(int)
    return ring, np.bincount(ring, f) / np.maximum(1, np.bincount(ring))


@functools.lru_cache(maxsize=2)
def _squared_gain(eye: EyeFilter | None) -> Floats:
    f = radial_frequencies(_GRID, (1, 1)).ravel()
    return np.ones_like(f) if eye is None else eye.gain(f) ** 2


def imaged_disk(ttf: TaskTransferFunction, diameter_mm: float, spacing: Point) -> Floats:
    """A disk of unit contrast as the scanner blurs it, amid an odd region of three diameters."""
    side = 2 * max(_LEAST_REACH, math.ceil(_REACH_DIAMETERS * diameter_mm / min(spacing))) + 1
    spectrum = _disk_spectrum(ttf, diameter_mm, radial_frequencies((side, side), spacing))
    return np.fft.fftshift(np.fft.ifft2(spectrum).real) / math.prod(spacing)


def _disk_spectrum(ttf: TaskTransferFunction, diameter_mm: float, f: Floats) -> Floats:
    radius = check.positive("diameter_mm", diameter_mm) / 2
    phase = np.maximum(2 * math.pi * radius * f, _LEAST_PHASE)
    disk = math.pi * radius**2 * 2 * j1(phase) / phase
    return np.asarray(disk * np.interp(f, ttf.frequencies, ttf.values))
