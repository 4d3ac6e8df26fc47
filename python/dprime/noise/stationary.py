"""What follows from a power spectrum on a periodic parent grid."""

import abc
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dprime import _arguments as check
from dprime import _core, limits
from dprime._arguments import Floats, Shape
from dprime._frozen import Frozen
from dprime.errors import InputError
from dprime.machine import thread_count
from dprime.noise.split import split_spectrum
from dprime.noise.white import checked_request
from dprime.pixels import correlate, filter_images, frequencies, support


class Noise(Frozen, abc.ABC):
    """White noise on a periodic parent grid, filtered, and cropped so that it does not wrap round.

    The power is scaled so that its mean over the parent's frequencies is the pixel variance.
    """

    shape: Shape
    parent: int | Shape | None

    #: The covariance of templates does not depend on their place, so they may be cut down.
    stationary = True

    #: Whether the power is the same at (row, column) and (-row, column) frequencies.
    _mirror_symmetric = True

    @abc.abstractmethod
    def power_at(self, rows: Floats, columns: Floats) -> Floats:
        """The power at these row and column frequencies, which broadcast."""

    def _check_grid(self) -> None:
        shape = check.image_shape("shape", self.shape)
        parent = check.image_shape("parent", 4 * max(shape) if self.parent is None else self.parent)
        if parent[0] < shape[0] or parent[1] < shape[1] or max(parent) < 2:
            raise InputError(f"parent is {parent}; it must be at least shape, {shape}, and over 1")
        limits.require_memory(
            32 * parent[0] * parent[1], f"a parent grid of {parent}", "give a smaller parent"
        )
        self._set(shape=shape, parent=parent)

    @property
    def grid(self) -> Shape:
        """The parent's (rows, columns)."""
        return cast("Shape", self.parent)

    @property
    def power(self) -> Floats:
        """The power spectrum on the parent's rfft2 grid. It is large, and so is not kept."""
        rows, columns = frequencies(self.grid)
        if self._mirror_symmetric:
            index = np.arange(len(rows))
            upper = self.power_at(np.abs(rows[: len(rows) // 2 + 1]), columns)
            power = upper[np.minimum(index, len(rows) - index)]
        else:
            power = self.power_at(rows, columns)
        if not 0 <= power.min() <= power.max() < 1e50 or power.max() < 1e-50:
            raise InputError(
                f"the power spectrum runs from {power.min():g} to {power.max():g}; it must not be "
                "negative or NaN, and its peak must be from 1e-50 to 1e50"
            )
        return power

    @cached_property
    def _generator(self) -> _core.FieldGenerator:
        power, split = self.power, None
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
        """Independent fields, (count, rows, columns). Field i depends on seed and start + i alone.

        Each `stream` is a separate set of fields for the same seed.
        """
        request = checked_request(count, self.shape, seed, start, stream)
        return self._generator.sample(*request, thread_count(threads))

    def _lags(self, spectrum: Floats) -> Floats:
        """The inverse DFT at the lags within a field. Negative row lags count from the end."""
        rows, columns = self.shape
        every = _core.autocovariance(spectrum, self.grid, (self.grid[0], columns))
        return every[np.r_[:rows, 1 - rows : 0]]

    @cached_property
    def _covariance_lags(self) -> Floats:
        return self._lags(self.power)

    @cached_property
    def _precision_lags(self) -> Floats:
        power = self.power
        if power.min() <= 1e-14 * power.mean():
            raise InputError(
                "the noise has next to no power at some frequency, so the ideal observer's d' is "
                "not finite; add a floor to the spectrum, or use a Hotelling observer"
            )
        return self._lags(np.reciprocal(power, out=power))

    @property
    def variance(self) -> float:
        """The variance of a pixel."""
        return float(self._covariance_lags[0, 0])

    def region_variance(self, size: int | Shape) -> float:
        """The expected variance of the pixels in a region, about that region's own mean."""
        box = np.ones(check.image_shape("size", size))
        return self.variance - float(self.covariance(box / box.size)[0, 0])

    def covariance(self, templates: ArrayLike, *, threads: int | None = None) -> Floats:
        """The exact covariance of the templates' responses: the mean of Tᵢ Tⱼ* P."""
        bank = check.as_stack("templates", self._fitting("templates", templates))
        bank = bank[:, *support(bank)]
        matrix = correlate(_convolve(bank, self._covariance_lags, threads), bank, threads=threads)
        return (matrix + matrix.T) / 2

    def prewhiten(self, signal: ArrayLike, *, threads: int | None = None) -> Floats:
        """The inverse DFT of S / P on the parent grid, cropped to the signal's shape."""
        image = self._fitting("signal", signal)
        stack = check.as_stack("signal", image)
        return _convolve(stack, self._precision_lags, threads).reshape(image.shape)

    def _fitting(self, name: str, values: ArrayLike) -> Floats:
        array = check.finite_floats(name, values)
        _, rows, columns = check.as_stack(name, array).shape
        if rows > self.shape[0] or columns > self.shape[1]:
            raise InputError(
                f"{name} has shape {array.shape}, which is larger than the noise, {self.shape}"
            )
        return array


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
    padded, result = np.zeros(grid), np.empty_like(stack)
    for index, image in enumerate(stack):
        padded[:rows, :columns] = image
        result[index] = filter_images(padded, transfer, threads=threads)[:rows, :columns]
    return result
