"""What a survey of a stack tells the checks of its premises."""

import math

import numpy as np

from dprime import _core
from dprime._statistics.sums import unit_of
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime._support.machine import thread_count
from dprime._support.shared import shared
from dprime.cases.strengths import Strengths
from dprime.pixels.stacks import as_tall_images

# Thumbnails that take more than this share of their images' memory are cheap to make again.
_KEPT_SHARE = 1 / 8
_SAMPLED_IMAGES = 16  # which show the range of the values
_ORDINARY = 1e100  # the squares of values past this, or below its inverse, can leave a double


class Summary:
    """Each image's mean and SD, its thumbnail, and the mean image. The stack must be finite."""

    def __init__(self, name: str, stack: Array) -> None:
        moments, thumbnails, mean = _summarised(stack)
        if not np.isfinite(moments).all():
            check.require_finite(name, stack)
        self.stack = stack
        self.means: Floats = moments[:, 0]
        self.sds: Floats = moments[:, 1]
        self.mean_image: Floats = mean.reshape(stack.shape[1:])
        self._kept = thumbnails if thumbnails.nbytes <= _KEPT_SHARE * stack.nbytes else None

    def thumbnails(self) -> Array:
        """The images, binned to at most 32 x 32, on an arbitrary scale and level."""
        return _summarised(self.stack)[1] if self._kept is None else self._kept

    @shared()
    def strengths(self) -> Strengths:
        return Strengths.of(self.stack)

    def noise_sd(self) -> float:
        """About the mean image, and about each image's own level."""
        unit = unit_of(self.sds)
        pattern = (self.mean_image / unit).var()
        return unit * math.sqrt(max(0.0, np.mean((self.sds / unit) ** 2) - pattern))


def _summarised(stack: Array) -> tuple[Floats, Array, Floats]:
    few = stack[:: 1 + len(stack) // _SAMPLED_IMAGES]
    span = float(few.max()) - float(few.min()) or 1
    if math.isfinite(span) and not 1 / _ORDINARY < span < _ORDINARY:
        moments, thumbnails, mean = _summarised(stack / span)
        return moments * span, thumbnails, mean * span
    # The thumbnails are scaled into single precision's range.
    return _core.summarise(as_tall_images(stack), 1 / span, thread_count())
