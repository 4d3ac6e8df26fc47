"""Cases and their target, as an observer sees them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dprime._statistics.sums import median, robust_sd
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime.cases import Cases
from dprime.cases.source import Source
from dprime.display import Display
from dprime.errors import InputError, InputTypeError
from dprime.observers import Observer, Target
from dprime.observers.level import RegionMean, without_mean
from dprime.pixels.stacks import correlate


@dataclass(frozen=True, eq=False)
class Task:
    """Pairs are (absent, present) throughout. Without present images the signal is inserted."""

    cases: Cases
    target: Target
    display: Display | None = None
    region_mean: RegionMean | None = None

    def __post_init__(self) -> None:
        check.choice("region_mean", self.region_mean, (None, "ignored", "seen"))
        if self.cases.inserted and self.target.signal is None:
            raise InputError("give present images, or a known signal to insert into absent")
        if self.display is not None and not hasattr(self.display, "apply"):
            raise InputTypeError(f"display is {self.display!r}; give an object with a method apply")

    def ignores_mean(self, observer: Observer) -> bool:
        """By default, wherever the classes could differ in level: real scans drift."""
        if self.region_mean is None:
            return not (self.cases.inserted or observer.sees_mean)
        return self.region_mean == "ignored"

    def seen(self, respond: Callable[[Array], Array]) -> tuple[Array, Array]:
        """What `respond` makes of each class behind the display."""
        absent, present = self.cases.absent, self.cases.present
        if present is None:
            return self.through(absent, respond), self.through(absent, respond, self.target.signal)
        return self.through(absent, respond), self.through(present, respond)

    def through(
        self, images: Source, respond: Callable[[Array], Array], added: Floats | None = None
    ) -> Array:
        """The same for any images."""
        batches = (batch if added is None else batch + added for _, batch in images.batches())
        return np.concatenate([respond(displayed(self.display, batch)) for batch in batches])


def displayed(display: Display | None, images: Array) -> Array:
    if display is None:
        return images
    # A user's display may work in place.
    shown = check.kernel_array("the display's output", display.apply(images.copy()))
    if shown.shape != images.shape:
        raise InputError(f"the display turned shape {images.shape} into {shown.shape}")
    return shown


def plain_target(cases: Cases, signal: ArrayLike | None) -> Target:
    """A target of which nothing is known but, perhaps, its signal."""
    shape = cases.shape
    if signal is None:
        return Target(shape)
    known = check.finite_floats("signal", signal, dimensions=len(shape))
    check.require_same_shape("signal", known.shape, "absent", shape)
    if not known.any():
        raise InputError("signal is zero everywhere; give the lesion's expected profile")
    return Target(shape, known)


def assumed_bright(target: Target, profile: Floats, cases: Cases) -> Target:
    """A target whose contrast is unknown. Only a display needs its size, which is measured."""
    (shape,) = without_mean(profile[None], cases.inside)
    absent, present = (correlate(each.pixels, shape) for each in cases.classes)
    least = float(robust_sd(absent - median(absent))) / math.sqrt(len(absent))
    size = max(abs(present.mean() - absent.mean()), least) / (float(np.sum(shape**2)) or 1)
    return replace(target, signal=(size or 1) * profile, assumed_bright=True)
