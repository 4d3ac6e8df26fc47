"""Where a study's fields come from: a generator, or the user's own regions."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from dprime import limits
from dprime._statistics.sums import sample_covariance
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.seeds import Stream
from dprime.cases import Cases, Regions
from dprime.errors import InputError
from dprime.noise.white import shuffled
from dprime.pixels.geometry import Box, spans
from dprime.pixels.stacks import correlate

_MEASURED_FIELDS, _BATCH_PIXELS = 2048, 3 << 20


class Background(Protocol):
    """The protocol of a background: any object with a `shape` and a method `sample` is one.

    If it also has a method `covariance(templates)`, linear observers get exact values in it.

    Attributes
    ----------
    shape : tuple of int
        The (rows, columns) of a field.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> class Uniform:
    ...     shape = (32, 32)
    ...     def sample(self, count, seed, start):
    ...         draws = [np.random.default_rng([seed, start + i]) for i in range(count)]
    ...         return np.array([draw.random(self.shape) for draw in draws])
    >>> spec = {"kind": "contrast-detail", "noise": Uniform(), "signal": {"diameters": [4, 8]}}
    >>> list(dp.run(spec, seed=1).tables)
    ['slopes', 'thresholds']
    """

    @property
    def shape(self) -> Shape: ...

    def sample(self, count: int, seed: int, start: int, /) -> Any:
        """Returns independent fields, as an array of (count, *shape).

        Parameters
        ----------
        count : int
            The number of fields.
        seed : int
            The seed.
        start : int
            The number of the first field. Field i must depend on `seed` and `start + i` alone.
        """


class HasCovariance(Protocol):
    def covariance(self, templates: Floats, /) -> Floats:
        """The covariance of the responses to (k, *shape) templates."""


@dataclass(frozen=True, eq=False)
class Generated:
    """The fields of a background, from one `stream` of the generator if it takes one."""

    background: Any
    stream: int | None = None

    @property
    def shape(self) -> Shape:
        return check.region_shape("the background's shape", self.background.shape)

    @property
    def exact(self) -> bool:
        return hasattr(self.background, "covariance")

    @property
    def stationary(self) -> bool:
        return self.exact and getattr(self.background, "stationary", False)

    def sample(self, count: int, seed: int, start: int) -> Array:
        if self.stream is not None:
            return np.asarray(self.background.sample(count, seed, start, stream=self.stream))
        fields = check.finite_floats("the background", self.background.sample(count, seed, start))
        if fields.shape != (count, *self.shape):
            raise InputError(f"the background gave shape {fields.shape} for {(count, *self.shape)}")
        return fields

    def batches(self, count: int) -> list[tuple[int, int]]:
        return spans(count, max(1, _BATCH_PIXELS // math.prod(self.shape)))

    def pair(self, seed: int, index: int, *, centred: bool = False) -> Array:
        """A generator's fields are never shifted."""
        return self.sample(2, seed, 2 * index)

    def cases(self, count: int, seed: int, k: float = 1) -> Cases:
        """The first fields, with their power scaled by `k`."""
        limits.require_memory(16 * count * math.prod(self.shape), "the fields", "use fewer")
        fields = Regions.whole("absent", self.sample(count, seed, 0) * math.sqrt(k))
        return Cases(replace(fields, simulated=True))

    def covariance(self, templates: Floats) -> Floats:
        if self.exact:
            return np.asarray(self.background.covariance(templates))
        batches = (self.sample(count, 0, start) for start, count in self.batches(_MEASURED_FIELDS))
        return sample_covariance(np.concatenate([correlate(each, templates) for each in batches]))


class Pool:
    """The user's regions. A trial draws two, and shows each about its mean within `level_box`."""

    background: Any = None
    exact = False

    def __init__(self, cases: Cases, level_box: Box) -> None:
        self._cases, self._pixels = cases, cases.absent.pixels
        self.shape: Shape = self._pixels.shape[1], self._pixels.shape[2]
        levels = self._pixels[:, *level_box].mean(axis=(1, 2), keepdims=True)
        self._centred = (self._pixels - levels).astype(np.float32)

    def pair(self, seed: int, index: int, *, centred: bool = True) -> Array:
        order = shuffled(len(self._centred), seed=seed, stream=Stream.TRIAL_FIELDS, start=index)
        return np.asarray((self._centred if centred else self._pixels)[order[:2]], np.float32)

    def cases(self, count: int, seed: int, k: float = 1) -> Cases:
        """All the regions, however many are asked for."""
        return self._cases

    def covariance(self, templates: Floats) -> Floats:
        return sample_covariance(correlate(self._centred, templates))
