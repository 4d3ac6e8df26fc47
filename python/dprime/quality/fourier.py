"""Detectability from a measured NPS and TTF."""

import math

import numpy as np
from scipy.special import j1

from dprime import _arguments as check
from dprime._arguments import Floats, Point
from dprime.observers.eye import EyeFilter
from dprime.quality.spectrum import NoisePowerSpectrum, radial_frequencies
from dprime.quality.transfer import TaskTransferFunction

_GRID = (512, 512)


def fourier_d_prime(
    nps: NoisePowerSpectrum,
    ttf: TaskTransferFunction,
    *,
    diameter_mm: float,
    contrast: float,
    eye: EyeFilter | None = None,
) -> float:
    """The NPW or NPWE d' of a disk: ∬ W² TTF² E² / √(∬ W² TTF² E⁴ NPS), up to Nyquist.

    It assumes linear, stationary imaging. A denoiser that erases faint lesions can pass it.
    """
    f = radial_frequencies(_GRID, nps.spacing)
    energy = (check.number("contrast", contrast) * _disk_spectrum(ttf, diameter_mm, f)) ** 2
    gain = 1.0 if eye is None else eye.gain(radial_frequencies(_GRID, (1, 1))) ** 2
    rows, columns = np.fft.fftfreq(_GRID[0])[:, None], np.fft.fftfreq(_GRID[1])
    pixel = math.prod(nps.spacing)
    power = nps.noise(_GRID, _GRID).power_at(rows, columns) * pixel
    variance = float(np.sum(energy * gain**2 * power))
    return float(np.sum(energy * gain)) / math.sqrt(variance * f.size * pixel) if variance else 0.0


def imaged_disk(ttf: TaskTransferFunction, diameter_mm: float, spacing: Point) -> Floats:
    """A disk of unit contrast as the scanner blurs it, amid an odd region of three diameters."""
    side = 2 * max(16, math.ceil(1.5 * diameter_mm / min(spacing))) + 1
    spectrum = _disk_spectrum(ttf, diameter_mm, radial_frequencies((side, side), spacing))
    return np.fft.fftshift(np.fft.ifft2(spectrum).real) / math.prod(spacing)


def _disk_spectrum(ttf: TaskTransferFunction, diameter_mm: float, f: Floats) -> Floats:
    radius = check.positive("diameter_mm", diameter_mm) / 2
    phase = np.maximum(2 * math.pi * radius * f, 1e-9)
    disk = math.pi * radius**2 * 2 * j1(phase) / phase
    return np.asarray(disk * np.interp(f, ttf.frequencies, ttf.values))
