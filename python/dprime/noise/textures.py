"""Backgrounds that are not one Gaussian field: lumps, sums, and Poisson counts.

Each has a spectrum, so a linear observer's d' is exact. Their responses are not normal.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dprime import _core, limits
from dprime._support import arguments as check
from dprime._support import seeds
from dprime._support.arguments import Floats, Shape
from dprime.errors import InputError, InputTypeError
from dprime.noise.stationary import Derived, Noise
from dprime.noise.white import Request
from dprime.pixels.stacks import correlate


@dataclass(frozen=True)
class LumpyBackground(Noise):
    """A Poisson number of Gaussian lumps that fall uniformly (Rolland and Barrett, 1992).

    The field has next to no fine detail, so add some white noise before an observer that prewhitens
    sees it.

    Parameters
    ----------
    density : float
        The mean number of lumps to a pixel.
    amplitude : float
        The height of a lump, in pixel values.
    sigma : float
        The SD of a lump's Gaussian, in pixels.
    shape : int or tuple of int
        One side of a square field, or (rows, columns), in pixels.
    level : float
        The constant on which the lumps lie.

    Examples
    --------
    >>> import dprime as dp
    >>> round(dp.LumpyBackground(density=0.01, amplitude=1, sigma=4, shape=64).variance, 6)
    0.502655
    """

    density: float
    amplitude: float
    sigma: float
    shape: Shape = (128, 128)
    level: float = 0.0

    gaussian = False

    def __post_init__(self) -> None:
        self._set(
            shape=check.image_shape("shape", self.shape),
            density=check.positive("density", self.density),
            amplitude=check.number("amplitude", self.amplitude, least=-1e15, most=1e15),
            sigma=check.number("sigma", self.sigma, least=0.25, most=limits.IMAGE_SIDE / 16),
            level=check.number("level", self.level, least=-1e15, most=1e15),
        )
        lumps = self.density * math.prod(side + 10 * self.sigma for side in self.shape)
        limits.require_at_most(lumps, limits.IMAGES_PER_CONDITION, "the lumps in a field")

    @property
    def grid(self) -> Shape:
        """Wide enough that no lump meets its own periodic copy."""
        return (_core.fast_length(2 * max(self.shape) + math.ceil(12 * self.sigma)),) * 2

    @property
    def mean(self) -> float:
        return self.level + 2 * math.pi * self.density * self.amplitude * self.sigma**2

    def power_at(self, *frequencies: Floats) -> Floats:
        def along(f: Floats) -> Floats:
            aliases = np.add.outer(f, np.arange(-3, 4))
            return np.asarray(np.exp(-((2 * math.pi * self.sigma * aliases) ** 2)).sum(axis=-1))

        peak = self.density * (2 * math.pi * self.amplitude * self.sigma**2) ** 2
        return peak * along(frequencies[0]) * along(frequencies[1])

    def _sample(self, request: Request, threads: int) -> NDArray[np.float32]:
        lumps = self.density, self.amplitude, self.sigma, self.level
        return _core.lumpy_fields(self.shape, lumps, *request, threads)


@dataclass(frozen=True)
class PoissonCounts(Derived):
    """Poisson counts whose mean in each pixel follows another background.

    A signal that is added to the counts afterwards has no counting noise of its own.

    Parameters
    ----------
    background : Noise
        The background that sets the mean.
    gain, offset : float
        The mean count is `gain` x the background + `offset`. It must not be negative anywhere.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.PoissonCounts(dp.WhiteNoise(2, shape=32), offset=100).variance
    104.0
    """

    background: Noise
    gain: float = 1.0
    offset: float = 0.0

    gaussian = False

    def __post_init__(self) -> None:
        if not isinstance(self.background, Noise):
            raise InputTypeError(f"background is {self.background!r}; give one of dprime's")
        self._set(
            gain=check.positive("gain", self.gain), offset=check.number("offset", self.offset)
        )
        check.positive("the mean count", self.mean)
        self._take_grid((self.background,))

    @property
    def mean(self) -> float:
        return self.gain * self.background.mean + self.offset

    @property
    def variance(self) -> float:
        return self.gain**2 * self.background.variance + self.mean

    def power_at(self, *frequencies: Floats) -> Floats:
        return self.gain**2 * self.background.power_at(*frequencies) + self.mean

    def covariance(self, templates: ArrayLike, *, threads: int | None = None) -> Floats:
        bank = self._bank("templates", templates)
        shared = self.background.covariance(bank, threads=threads)
        return self.gain**2 * shared + self.mean * correlate(bank, bank, threads=threads)

    def _sample(self, request: Request, threads: int) -> NDArray[np.float32]:
        inner = request._replace(seed=seeds.of_part(request.seed, 0))
        means = self.background._sample(inner, threads) * self.gain + self.offset
        if request.fields and not 0 <= means.min() <= means.max() <= 1e9:
            raise InputError(
                f"the mean count runs from {means.min():g} to {means.max():g}, and must lie from 0 "
                "to 10⁹; change gain or offset"
            )
        flat = means.reshape(-1, math.prod(self.shape))
        return _core.poisson_counts(flat, *request[1:], threads).reshape(means.shape)
