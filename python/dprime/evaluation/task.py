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
from dprime.errors import InputError
from dprime.observers import Observer, Target
from dprime.observers.base import Combination
from dprime.observers.level import RegionMean, ignores_mean, without_mean
from dprime.observers.responding import displayed, known_signal, linear_bank, require_display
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
        require_display(self.display)

    def ignores_mean(self, observer: Observer) -> bool:
        return ignores_mean(observer, self.region_mean, inserted=self.cases.inserted)

    def bank(self, observer: Observer, target: Target) -> tuple[Floats, Combination]:
        """A linear observer's templates for the target as it expects it."""
        levelled = self.ignores_mean(observer)
        return linear_bank(observer, target, levelled, self.cases.inside if levelled else None)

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


def plain_target(cases: Cases, signal: ArrayLike | None) -> Target:
    """A target of which nothing is known but, perhaps, its signal."""
    shape = cases.shape
    if signal is None:
        return Target(shape)
    known = known_signal(signal)
    check.require_same_shape("signal", known.shape, "absent", shape)
    return Target(shape, known)


def assumed_bright(target: Target, profile: Floats, cases: Cases) -> Target:
    """A target whose contrast is unknown. Only a display needs its size, which is measured."""
    (shape,) = without_mean(profile[None], cases.inside)
    absent, present = (correlate(each.pixels, shape) for each in cases.classes)
    least = float(robust_sd(absent - median(absent))) / math.sqrt(len(absent))
    size = max(abs(present.mean() - absent.mean()), least) / (float(np.sum(shape**2)) or 1)
    return replace(target, signal=(size or 1) * profile, assumed_bright=True)
