"""What follows from a power spectrum on a periodic parent grid."""

from __future__ import annotations

import abc
import functools
import math
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dprime import _core, limits
from dprime._support import arguments as check
from dprime._support import seeds
from dprime._support.arguments import Floats, Point, Shape
from dprime._support.frozen import Frozen
from dprime._support.machine import thread_count
from dprime._support.shared import shared_property
from dprime.errors import InputError
from dprime.noise.folded import folded_covariance, worth_folding
from dprime.noise.split import split_spectrum
from dprime.noise.white import Request, checked_request
from dprime.pixels.geometry import frequencies, support
from dprime.pixels.stacks import correlate, filter_images


class Noise(Frozen, abc.ABC):
    """The base of dprime's backgrounds, each of which has a power spectrum.

    A field is cut from a larger periodic grid, so that it does not wrap round. Backgrounds add to
    one another, and to a number, with +.

    Attributes
    ----------
    shape : tuple of int
        The shape of a field in pixels. Three values give volumes.
    mean, variance : float
        The mean and the variance of a pixel.
    power : ndarray
        The power spectrum on the rfftn grid of the parent. Its mean is the variance.
    """

    shape: Shape
    parent: int | Shape | None

    #: The sides of a pixel or voxel, in the unit that frequencies are counted in.
    spacing: Point | None = None
    gaussian = True

    #: The covariance of templates does not depend on their place, so they may be cut down.
    stationary = True

    #: Whether the power is the same at (row, column) and (-row, column) frequencies.
    _mirror_symmetric = True

    @abc.abstractmethod
    def power_at(self, *frequencies: Floats) -> Floats:
        """Returns the power spectrum at the given frequencies.

        Parameters
        ----------
        *frequencies : ndarray
            The frequencies along each axis, which broadcast, in cycles per pixel.
        """

    @property
    def mean(self) -> float:
        return 0.0

    def __add__(self, other: Noise | float) -> Noise:
        if isinstance(other, Noise):
            return SumOfBackgrounds((self, other))
        return SumOfBackgrounds((self,), check.number("what is added to a background", other))

    __radd__ = __add__

    def _check_grid(self) -> None:
        shape = check.region_shape("shape", self.shape)
        if self.spacing is not None:
            self._set(spacing=check.pixel_spacing("spacing", self.spacing, len(shape)))
        usual: Shape = (4 * max(shape),) * 2
        if len(shape) == 3:  # twice the longest side, in every direction
            steps = np.array(self.spacing or (1, 1, 1))
            usual = tuple(np.ceil(2 * max(shape * steps) / steps - 1e-9).astype(int).tolist())
        parent = check.image_shape(
            "parent", usual if self.parent is None else self.parent, len(shape)
        )
        if np.less(parent, shape).any() or max(parent) < 2:
            raise InputError(f"parent is {parent}; it must be at least shape, {shape}, and over 1")
        limits.require_memory(
            32 * math.prod(parent), f"a parent grid of {parent}", "give a smaller parent"
        )
        self._set(shape=shape, parent=parent)

    @property
    def grid(self) -> Shape:
        """The parent's shape."""
        return cast("Shape", self.parent)

    @property
    def power(self) -> Floats:
        """The power spectrum on the parent's rfftn grid. It is large, and so is not kept."""
        first, *rest = frequencies(self.grid)
        if self._mirror_symmetric:
            index = np.arange(len(first))
            upper = self.power_at(np.abs(first[: len(first) // 2 + 1]), *rest)
            power = upper[np.minimum(index, len(first) - index)]
        else:
            power = self.power_at(first, *rest)
        if not 0 <= power.min() <= power.max() < 1e50 or power.max() < 1e-50:
            raise InputError(
                f"the power spectrum runs from {power.min():g} to {power.max():g}; it must not be "
                "negative or NaN, and its peak must be from 1e-50 to 1e50"
            )
        return power

    @shared_property
    def _generator(self) -> _core.FieldGenerator | _core.VolumeGenerator:
        power, split = self.power, None
        if len(self.shape) == 3:
            return _core.VolumeGenerator(self.shape, self.grid, power)
        if self._mirror_symmetric:
            split = split_spectrum(self.power_at, power, self.grid, self.shape)
        if split is None:
            return _core.FieldGenerator(self.shape, self.grid, power, self.grid, np.zeros((0, 0)))
        return _core.FieldGenerator(self.shape, split.grid, split.high, self.grid, split.low)

    def sample(
        self,
        count: int,
        seed: int | None = None,
        start: int = 0,
        *,
        stream: int = 0,
        threads: int | None = None,
    ) -> NDArray[np.float32]:
        """Returns independent fields, as a float32 array of (count, *shape).

        Parameters
        ----------
        count : int
            The number of fields.
        seed : int, optional
            The seed. Without one, the fields differ from call to call.
        start : int
            The number of the first image. An image depends on the seed and its number alone.
        stream : int
            Each stream is a separate set of images for the same seed.
        threads : int, optional
            The number of threads. The default is all the cores that the process may use.
        """
        request = checked_request(count, self.shape, seed, start, stream)
        return self._sample(request, thread_count(threads))

    def _sample(self, request: Request, threads: int) -> NDArray[np.float32]:
        return self._generator.sample(*request, threads)

    def _lags(self, spectrum: Floats) -> Floats:
        """The inverse DFT at the lags within a field. Negative row lags count from the end."""
        rows, columns = self.shape
        row_lags = np.r_[:rows, 1 - rows : 0]
        if self._mirror_symmetric:
            return _core.autocovariance(spectrum, self.grid, (rows, columns))[np.abs(row_lags)]
        return _core.autocovariance(spectrum, self.grid, (self.grid[0], columns))[row_lags]

    @shared_property
    def _covariance_lags(self) -> Floats:
        return self._lags(self.power)

    @shared_property
    def _precision_lags(self) -> Floats:
        return self._lags(self._inverse_power())

    def _inverse_power(self) -> Floats:
        power = self.power
        if power.min() <= 1e-14 * power.mean():
            raise InputError(
                "the noise has next to no power at some frequency, so the ideal observer's d' is "
                "not finite; add a floor to the spectrum, or use a Hotelling observer"
            )
        return np.asarray(np.reciprocal(power, out=power))

    @property
    def variance(self) -> float:
        """The variance of a pixel."""
        if len(self.shape) == 2:
            return float(self._covariance_lags[0, 0])
        return float(self.covariance(np.ones((1, 1, 1)))[0, 0])

    def region_variance(self, size: int | Shape) -> float:
        """Returns the expected variance of the pixels in a region, about that region's own mean.

        Parameters
        ----------
        size : int or tuple of int
            The side of the region, or its side along each axis, in pixels.
        """
        box = np.ones(check.image_shape("size", size, len(self.shape)))
        return self.variance - float(self.covariance(box / box.size)[0, 0])

    def covariance(self, templates: ArrayLike, *, threads: int | None = None) -> Floats:
        """Returns the exact (k, k) covariance of the responses of templates to the fields.

        Parameters
        ----------
        templates : array_like, shape (k, rows, columns)
            The templates, which may be smaller than a field.
        threads : int, optional
            The number of threads. The default is all the cores that the process may use.
        """
        bank = self._bank("templates", templates)
        bank = bank[..., *support(bank)]
        if len(self.shape) == 3:
            coloured = _filtered_on(self.grid, bank, self.power, threads)
            matrix = correlate(coloured, bank, threads=threads)
        elif worth_folding(bank):
            matrix = folded_covariance(bank, self._covariance_lags, threads)
        else:
            coloured = _convolve(bank, self._covariance_lags, threads)
            matrix = correlate(coloured, bank, threads=threads)
        return (matrix + matrix.T) / 2

    def prewhiten(self, signal: ArrayLike, *, threads: int | None = None) -> Floats:
        """Returns the ideal template, which is the inverse DFT of S / P, in the signal's shape.

        Parameters
        ----------
        signal : array_like, shape (rows, columns)
            The signal, whose DFT is S.
        threads : int, optional
            The number of threads. The default is all the cores that the process may use.
        """
        stack = self._bank("signal", signal)
        if len(self.shape) == 3:
            whitened = _filtered_on(self.grid, stack, self._inverse_power(), threads)
        else:
            whitened = _convolve(stack, self._precision_lags, threads)
        return whitened.reshape(np.shape(signal))

    def _bank(self, name: str, values: ArrayLike) -> Floats:
        array = check.finite_floats(name, values)
        if len(self.shape) == 2:
            bank = check.as_stack(name, array)
        else:
            bank = array[None] if array.ndim == 3 else array
        if bank.ndim != 1 + len(self.shape):
            raise InputError(f"{name} has shape {array.shape}, and the noise is {self.shape}")
        if np.greater(bank.shape[1:], self.shape).any():
            raise InputError(
                f"{name} has shape {array.shape}, which is larger than the noise, {self.shape}"
            )
        return bank


class Derived(Noise):
    """A background that is made of others, on the grid of the one with the longest reach."""

    def _take_grid(self, parts: tuple[Noise, ...]) -> None:
        widest = max(parts, key=lambda each: math.prod(each.grid))
        self._set(
            shape=widest.shape,
            parent=widest.grid,
            spacing=next((each.spacing for each in parts if each.spacing), None),
            _mirror_symmetric=all(each._mirror_symmetric for each in parts),
        )

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__init__(**state)  # type: ignore[misc]


@dataclass(frozen=True)
class SumOfBackgrounds(Derived):
    """The sum of independent backgrounds and a constant, as `a + b + 10` makes it.

    Parameters
    ----------
    parts : tuple of Noise
        The backgrounds, which have one shape.
    level : float
        The constant.

    Examples
    --------
    >>> import dprime as dp
    >>> (dp.WhiteNoise(3, shape=32) + dp.WhiteNoise(4, shape=32) + 10).variance
    25.0
    """

    parts: tuple[Noise, ...]
    level: float = 0.0

    def __post_init__(self) -> None:
        if len(shapes := {each.shape for each in self.parts}) > 1:
            raise InputError(f"backgrounds of the shapes {sorted(shapes)} cannot be added")
        if len(spacings := {each.spacing for each in self.parts} - {None}) > 1:
            raise InputError(f"backgrounds with the spacings {list(spacings)} cannot be added")
        self._take_grid(self.parts)
        self._set(gaussian=all(each.gaussian for each in self.parts))

    @property
    def mean(self) -> float:
        return self.level + sum(each.mean for each in self.parts)

    @property
    def variance(self) -> float:
        return sum(each.variance for each in self.parts)

    def power_at(self, *frequencies: Floats) -> Floats:
        return np.asarray(sum(each.power_at(*frequencies) for each in self.parts))

    def covariance(self, templates: ArrayLike, *, threads: int | None = None) -> Floats:
        return np.asarray(sum(each.covariance(templates, threads=threads) for each in self.parts))

    def _sample(self, request: Request, threads: int) -> NDArray[np.float32]:
        fields = (
            each._sample(request._replace(seed=seeds.of_part(request.seed, place)), threads)
            for place, each in enumerate(self.parts)
        )
        total: NDArray[np.float32] = functools.reduce(lambda a, b: np.add(a, b, out=a), fields)
        total += np.float32(self.level)
        return total


def _filtered_on(grid: Shape, stack: Floats, transfer: Floats, threads: int | None) -> Floats:
    """Each image or volume, in the corner of a periodic grid of zeros."""
    padded, result, corner = (
        np.zeros(grid),
        np.empty_like(stack),
        tuple(map(slice, stack.shape[1:])),
    )
    for index, each in enumerate(stack):
        padded[corner] = each
        result[index] = filter_images(padded, transfer, threads=threads)[corner]
    return result


def _convolve(stack: Floats, lags: Floats, threads: int | None) -> Floats:
    """Convolves with an even kernel on the parent grid, given by its lags.

    Only the lags within the images matter, so a grid of twice their size gives the parent's result.
    """
    _, rows, columns = stack.shape
    grid = _core.fast_length(2 * rows - 1), _core.fast_length(2 * columns - 1)
    row_lags = np.arange(1 - rows, rows)
    kernel = np.zeros((grid[0], grid[1] // 2 + 1))
    kernel[row_lags, :columns] = lags[row_lags, :columns]
    # For an even function the forward transform is the inverse one, up to scale.
    transfer = _core.autocovariance(kernel, grid, (grid[0], grid[1] // 2 + 1)) * (grid[0] * grid[1])
    return _filtered_on(grid, stack, transfer, threads)
