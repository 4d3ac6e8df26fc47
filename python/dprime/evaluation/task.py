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
from dprime.display.monitors import as_seen
from dprime.errors import InputError
from dprime.observers import Observer, Target
from dprime.observers.base import Combination
from dprime.observers.level import RegionMean, ignores_mean
from dprime.observers.responding import (
    displayed,
    known_signal,
    linear_bank,
    shown_responses,
)
from dprime.pixels.stacks import correlate, with_signal, without_mean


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
        object.__setattr__(self, "display", as_seen(self.display))

    def ignores_mean(self, observer: Observer) -> bool:
        return ignores_mean(observer, self.region_mean, inserted=self.cases.inserted)

    def bank(self, observer: Observer, target: Target) -> tuple[Floats, Combination]:
        """A linear observer's templates for the target as it expects it."""
        levelled = self.ignores_mean(observer)
        return linear_bank(observer, target, levelled, self.cases.inside if levelled else None)

    def responses(self, bank: Floats) -> tuple[Floats, Floats]:
        """Those of each class to a bank of templates, behind the display."""
        summaries, signal = [each.summary for each in self.cases.classes], self.target.signal
        if self.display is None:
            absent, *present = (summary.responses(bank) for summary in summaries)
            return absent, present[0] if present else absent + correlate(np.asarray(signal), bank)
        added = signal if self.cases.inserted else None
        return (
            shown_responses(summaries[0].stack, bank, self.display),
            shown_responses(summaries[-1].stack, bank, self.display, added),
        )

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
        batches = (
            part if added is None else with_signal(part, added) for _, part in images.batches()
        )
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
