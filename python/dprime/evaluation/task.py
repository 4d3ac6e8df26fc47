"""Cases and their target, as an observer sees them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dprime import _arguments as check
from dprime._arguments import Array, Floats
from dprime.cases import Cases
from dprime.display import Display
from dprime.errors import InputError, InputTypeError
from dprime.observers import Target

_BATCH_PIXELS = 1 << 22


@dataclass(frozen=True, eq=False)
class Task:
    """Pairs are (absent, present) throughout. Without present images the signal is inserted."""

    cases: Cases
    target: Target
    display: Display | None = None

    def __post_init__(self) -> None:
        if self.cases.inserted and self.target.signal is None:
            raise InputError("give present images, or a known signal to insert into absent")
        if self.display is not None and not hasattr(self.display, "apply"):
            raise InputTypeError(f"display is {self.display!r}; give an object with a method apply")

    @classmethod
    def of(cls, cases: Cases, signal: ArrayLike | None, display: Display | None = None) -> "Task":
        """For a target of which nothing is known but, perhaps, its signal."""
        if signal is None:
            return cls(cases, Target((cases.shape[-2], cases.shape[-1])), display)
        known = check.finite_floats("signal", signal, dimensions=2)
        check.require_same_shape("signal", known.shape, "absent", cases.absent.pixels.shape)
        if not known.any():
            raise InputError("signal is zero everywhere; give the lesion's expected profile")
        return cls(cases, Target((cases.shape[-2], cases.shape[-1]), known), display)

    def seen(self, respond: Callable[[Array], Array]) -> tuple[Array, Array]:
        """What `respond` makes of each class behind the display, a batch at a time."""

        def through(images: Array, added: Floats | None = None) -> Array:
            step = max(1, min(256, _BATCH_PIXELS // images[0].size))
            batches = (images[i : i + step] for i in range(0, len(images), step))
            shown = (self._shown(batch if added is None else batch + added) for batch in batches)
            return np.concatenate([respond(batch) for batch in shown])

        absent, present = self.cases.absent.pixels, self.cases.present
        if present is None:
            return through(absent), through(absent, self.target.signal)
        return through(absent), through(present.pixels)

    def _shown(self, images: Array) -> Array:
        if self.display is None:
            return images
        # A user's display may work in place.
        shown = check.kernel_array("the display's output", self.display.apply(images.copy()))
        if shown.shape != images.shape:
            raise InputError(f"the display turned shape {images.shape} into {shown.shape}")
        return shown
