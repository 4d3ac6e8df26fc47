"""What one pass over a stack tells the checks of its premises."""

from typing import NamedTuple

import numpy as np

from dprime import _arguments as check
from dprime import _core
from dprime._arguments import Array, Floats
from dprime.machine import thread_count
from dprime.pixels import as_tall_images


class Summary(NamedTuple):
    """Each image's mean and SD, and a thumbnail of it on an arbitrary scale and level."""

    means: Floats
    sds: Floats
    thumbnails: Array

    @classmethod
    def of(cls, name: str, stack: Array) -> "Summary":
        """Refuses a stack that is not finite."""
        few = stack[:: 1 + len(stack) // 16]
        scale = 1 / (float(few.max()) - float(few.min()) or 1)  # into single precision's range
        moments, thumbnails = _core.summarise(as_tall_images(stack), scale, thread_count())
        if not np.isfinite(moments).all():
            check.require_finite(name, stack)
        return cls(moments[:, 0], moments[:, 1], thumbnails)
