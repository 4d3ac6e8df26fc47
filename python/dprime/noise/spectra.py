"""The kinds of power spectrum. Frequencies are in cycles per pixel.

With `spacing`, they are in cycles per unit of that, and the power is per unit of area or volume.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dprime._support import arguments as check
from dprime._support.arguments import Floats, Point, Shape
from dprime.errors import InputError
from dprime.noise.stationary import Noise
from dprime.noise.white import Request, white
from dprime.pixels.stacks import correlate


class _Radial(Noise):
    def _squared(self, frequencies: tuple[Floats, ...]) -> Floats:
        steps = self.spacing or (1,) * len(frequencies)
        return np.asarray(sum((f / step) ** 2 for f, step in zip(frequencies, steps, strict=True)))

    @property
    def _extent(self) -> float:
        """The parent's longest side, whose reciprocal is the lowest frequency."""
        return float(np.multiply(self.grid, self.spacing or 1).max())

    @property
    def _voxel(self) -> float:
        return math.prod(self.spacing or ())


@dataclass(frozen=True)
class WhiteNoise(Noise):
    """A background of independent normal pixels.

    Parameters
    ----------
    sd : float
        The standard deviation of a pixel.
    shape : int or tuple of int
        One side of a square, (rows, columns), or (slices, rows, columns), in pixels.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.WhiteNoise(sd=3, shape=32).variance
    9.0
    """

    sd: float = 1.0
    shape: Shape = (512, 512)

    def __post_init__(self) -> None:
        sd = check.number("sd", self.sd, least=1e-20, most=1e20)
        self._set(sd=sd, shape=check.region_shape("shape", self.shape))

    @property
    def grid(self) -> Shape:
        return self.shape

    @property
    def variance(self) -> float:
        return self.sd**2

    def power_at(self, *frequencies: Floats) -> Floats:
        return np.full(np.broadcast_shapes(*map(np.shape, frequencies)), self.variance)

    def covariance(self, templates: ArrayLike, *, threads: int | None = None) -> Floats:
        bank = self._bank("templates", templates)
        return self.variance * correlate(bank, bank, threads=threads)

    def _sample(self, request: Request, threads: int) -> NDArray[np.float32]:
        count, seed, start, stream = request
        unit = white(count, self.shape, seed=seed, start=start, stream=stream, threads=threads)
        return np.asarray(np.multiply(unit, self.sd, out=unit))


@dataclass(frozen=True)
class PowerLawNoise(_Radial):
    """Gaussian noise with the power spectrum k / f^beta (Burgess and Judy, 2007).

    Parameters
    ----------
    beta : float
        The exponent, from -5 to 5. Mammograms have about 3.
    shape : int or tuple of int
        One side of a square, (rows, columns), or (slices, rows, columns), in pixels.
    parent : int or tuple of int, optional
        The periodic grid, in pixels, from which fields are cut. The default is four times the
        longer side, or twice the longest side of a volume.
    k : float
        The power at a frequency of 1.
    dc_factor : float
        The amplitude at f = 0, over that at the lowest other frequency.
    spacing : tuple of float, optional
        The sides of a pixel. Frequencies are then in cycles per unit of these, and not per pixel.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.PowerLawNoise(beta=3, shape=(32, 48)).sample(2, seed=7).shape
    (2, 32, 48)
    """

    beta: float
    shape: Shape = (512, 512)
    parent: int | Shape | None = None
    k: float = 1.0
    dc_factor: float = 2.0
    spacing: Point | None = None

    def __post_init__(self) -> None:
        self._check_grid()
        self._set(
            # Steeper spectra span more than float32 fields can hold.
            beta=check.number("beta", self.beta, least=-5, most=5),
            k=check.positive("k", self.k),
            dc_factor=check.number("dc_factor", self.dc_factor, least=0, most=1e6),
        )

    def power_at(self, *frequencies: Floats) -> Floats:
        squared = self._squared(frequencies)
        at_zero = squared == 0
        squared[at_zero] = 1 / self._extent**2
        power = np.power(squared, -self.beta / 2, out=squared)
        power *= self.k / self._voxel
        power[at_zero] *= self.dc_factor**2
        return np.asarray(power)


@dataclass(frozen=True, eq=False)
class RadialNoise(_Radial):
    """Gaussian noise with any power spectrum that is the same in all directions.

    Parameters
    ----------
    spectrum : function or array_like, shape (2, n)
        The power as a function of the frequency in cycles per pixel, or a table of (frequencies,
        powers), which is interpolated linearly and held at its ends. Where a function is infinite
        at f = 0, the amplitude there is twice that at the lowest other frequency.
    shape : int or tuple of int
        One side of a square, (rows, columns), or (slices, rows, columns), in pixels.
    parent : int or tuple of int, optional
        The periodic grid, in pixels, from which fields are cut. The default is four times the
        longer side, or twice the longest side of a volume.
    spacing : tuple of float, optional
        The sides of a pixel. Frequencies are then in cycles per unit of these.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> dp.RadialNoise(lambda f: f * np.exp(-14 * f**2), shape=64).sample(5, seed=1).shape
    (5, 64, 64)
    """

    spectrum: Callable[[Floats], ArrayLike] | ArrayLike
    shape: Shape = (512, 512)
    parent: int | Shape | None = None
    spacing: Point | None = None

    def __post_init__(self) -> None:
        self._check_grid()
        if not callable(self.spectrum):
            table = check.frozen_floats("spectrum", self.spectrum, dimensions=2)
            if len(table) != 2 or (np.diff(table[0]) <= 0).any() or table.min() < 0:
                raise InputError(
                    "spectrum must be (frequencies, powers), with rising frequencies and no "
                    "negative value"
                )
            self._set(spectrum=table)

    def power_at(self, *frequencies: Floats) -> Floats:
        f = np.sqrt(self._squared(frequencies))
        if not callable(self.spectrum):
            table = np.asarray(self.spectrum)
            return np.asarray(np.interp(f, table[0], table[1]) / self._voxel)
        with np.errstate(divide="ignore", invalid="ignore"):
            power = np.broadcast_to(self.spectrum(f), f.shape).astype(np.float64)
        lowest = np.asarray(self.spectrum(np.array([1 / self._extent])))
        power[(f == 0) & ~np.isfinite(power)] = 4 * lowest
        return power / self._voxel


@dataclass(frozen=True, eq=False)
class TabulatedNoise(Noise):
    """Gaussian noise with a 2-D power spectrum from a table, such as a measured one.

    Parameters
    ----------
    spectrum : array_like, shape (rows, columns)
        The power in the order of NumPy's fft2, scaled so that its mean is the variance of a pixel.
        It is interpolated linearly.
    shape : int or tuple of int
        One side of a square field, or (rows, columns), in pixels.
    parent : int or tuple of int, optional
        The periodic grid, in pixels, from which fields are cut. The default is four times the
        longer side, or twice the longest side of a volume.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> round(dp.noise.TabulatedNoise(np.full((8, 8), 4), shape=32).variance, 9)
    4.0
    """

    spectrum: ArrayLike
    shape: Shape = (512, 512)
    parent: int | Shape | None = None

    _mirror_symmetric = False

    def __post_init__(self) -> None:
        check.image_shape("shape", self.shape)
        self._check_grid()
        table = check.finite_floats("spectrum", self.spectrum, dimensions=2)
        if table.min() < 0:
            raise InputError(f"spectrum falls to {table.min():g}; power cannot be negative")
        # A real field has the same power at f and -f.
        self._set(spectrum=(table + np.roll(table[::-1, ::-1], 1, axis=(0, 1))) / 2)

    def power_at(self, *frequencies: Floats) -> Floats:
        table = np.asarray(self.spectrum)
        y, x = frequencies[0] * table.shape[0], frequencies[1] * table.shape[1]
        top, left = np.floor(y).astype(int), np.floor(x).astype(int)
        return np.asarray(
            sum(
                table[i % table.shape[0], j % table.shape[1]] * (1 - abs(y - i)) * (1 - abs(x - j))
                for i in (top, top + 1)
                for j in (left, left + 1)
            )
        )
