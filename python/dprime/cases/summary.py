"""What one pass over a stack tells the checks of its premises."""

import math

import numpy as np

from dprime import _core
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime._support.machine import thread_count
from dprime.pixels.stacks import as_tall_images

# Thumbnails that take more than this share of their images' memory are cheap to make again.
_KEPT_SHARE = 1 / 8


class Summary:
    """Each image's mean and SD, and its thumbnail. A stack that is not finite is refused."""

    def __init__(self, name: str, stack: Array) -> None:
        moments, thumbnails = _summarised(stack)
        if not np.isfinite(moments).all():
            check.require_finite(name, stack)
        self.stack = stack
        self.means: Floats = moments[:, 0]
        self.sds: Floats = moments[:, 1]
        self._kept = thumbnails if thumbnails.nbytes <= _KEPT_SHARE * stack.nbytes else None

    def thumbnails(self) -> Array:
        """The images, binned to at most 32 x 32, on an arbitrary scale and level."""
        return _summarised(self.stack)[1] if self._kept is None else self._kept

    def noise_sd(self) -> float:
        """About the mean image, and about each image's own level."""
        pattern = self.stack.mean(axis=0, dtype=np.float64).var()
        return math.sqrt(max(0.0, np.mean(self.sds**2) - pattern))


def _summarised(stack: Array) -> tuple[Floats, Array]:
    few = stack[:: 1 + len(stack) // 16]
    scale = 1 / (float(few.max()) - float(few.min()) or 1)  # into single precision's range
    return _core.summarise(as_tall_images(stack), scale, thread_count())
