"""What one reading of a stack tells the checks of its premises."""

import math
from typing import NamedTuple

import numpy as np

from dprime import _core
from dprime._statistics.sums import unit_of
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.machine import thread_count
from dprime._support.shared import lock_for
from dprime.cases.strengths import MEASURED_SIDE, Strengths
from dprime.pixels.stacks import as_tall_images, correlate

_SAMPLED_IMAGES = 16  # which show the range of the values
_ORDINARY = 1e100  # the squares of values past this, or below its inverse, can leave a double
# A long stack shows its neighbours' correlation as well from fewer pixels of each image.
_FEWEST_PIXELS, _MOST_PIXELS, _MOST_SAMPLES = 16, 1024, 1 << 19


class Traces(NamedTuple):
    """The images binned to at most 32 x 32, and some of their pixels, both about the first image.

    They are in single precision, as multiples of `unit`.
    """

    thumbnails: Array
    samples: Array
    unit: float


class _Moments(NamedTuple):
    means: Floats
    sds: Floats
    mean_image: Floats


class Summary:
    """The stack is read when something is first asked of it, and is refused if it is not finite."""

    def __init__(self, name: str, stack: Array) -> None:
        self.name, self.stack = name, stack
        self._moments: _Moments | None = None
        self._strengths: Strengths | None = None
        self._traces: Traces | None = None

    @property
    def means(self) -> Floats:
        return self.moments().means

    @property
    def sds(self) -> Floats:
        return self.moments().sds

    @property
    def mean_image(self) -> Floats:
        return self.moments().mean_image

    def moments(self) -> _Moments:
        while self._moments is None:
            self._read(traced=False)
        return self._moments

    def strengths(self) -> Strengths:
        with lock_for(self):
            while self._strengths is None:
                self._read()
        return self._strengths

    def responses(self, bank: Floats) -> Floats:
        """The first observer's reading of the images serves the checks too."""
        with lock_for(self):
            if self._strengths is None:
                return self._read(bank)
        return correlate(self.stack, bank)

    def take_traces(self) -> Traces:
        """They can be larger than the images, and so are not kept."""
        with lock_for(self):
            while self._traces is None:
                self._read()
            traces, self._traces = self._traces, None
        return traces

    def noise_sd(self) -> float:
        """About the mean image, and about each image's own level."""
        unit = unit_of(self.sds)
        pattern = (self.mean_image / unit).var()
        return unit * math.sqrt(max(0.0, np.mean((self.sds / unit) ** 2) - pattern))

    def _read(self, bank: Floats | None = None, *, traced: bool = True) -> Floats:
        few = self.stack[:: 1 + len(self.stack) // _SAMPLED_IMAGES]
        span = float(few.max()) - float(few.min()) or 1
        unit = span if math.isfinite(span) and not 1 / _ORDINARY < span < _ORDINARY else 1
        shape, stack = few.shape[1:], self.stack if unit == 1 else self.stack / unit
        wanted = (
            (unit / span, *_sampled(len(stack), shape), *_middle_box(shape)) if traced else None
        )
        templates = None if bank is None else as_tall_images(np.ascontiguousarray(bank, float))
        try:
            moments, mean, responses, traces = _core.survey(
                as_tall_images(stack), templates, wanted, thread_count()
            )
        except _core.NonFiniteError:
            check.explain_non_finite(**{self.name: self.stack})
        if not np.isfinite(moments).all():
            check.require_finite(self.name, self.stack)
        if traces:
            thumbnails, samples, steps = traces
            self._traces, self._strengths = Traces(thumbnails, samples, span), Strengths.of(steps)
        means, sds = moments.T * unit
        self._moments = _Moments(means, sds, mean.reshape(shape) * unit)
        return responses * unit


def _sampled(count: int, shape: Shape) -> tuple[Array, int]:
    """Evenly spread rows of each slice, and the step along them."""
    *depth, rows, columns = shape
    kept = min(_MOST_PIXELS, max(_FEWEST_PIXELS, _MOST_SAMPLES // count))
    step = math.ceil(math.sqrt(math.prod(shape) / kept))
    lines = np.arange(math.prod(depth))[:, None] * rows + np.arange(0, rows, step)
    return lines.ravel(), min(step, columns)


def _middle_box(shape: Shape) -> tuple[int, tuple[int, int]]:
    """The place of its first pixel, in the middle slice, and its sides."""
    *depth, rows, columns = shape
    down, across = min(rows, MEASURED_SIDE), min(columns, MEASURED_SIDE)
    top = math.prod(depth) // 2 * rows + (rows - down + 1) // 2
    return top * columns + (columns - across + 1) // 2, (down, across)
