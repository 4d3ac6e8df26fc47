"""The spec of a rating experiment."""

import itertools
from typing import Annotated, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime.specs.display import WindowStyle
from dprime.specs.kinds.experiment import MOST_TRIALS, ExperimentSpec, Zoom
from dprime.specs.sites import SiteKeys
from dprime.specs.values import Name, Several

_LEVELS = (95, 100, 105, 110, 125, 140, 155, 170, 185, 200, 215, 220, 225, 230)


class Windows(WindowStyle):
    """`leave_out` lists sets as [filter, level]."""

    levels: Several[float] = tuple(map(float, _LEVELS))
    practice_levels: tuple[float, ...] = ()
    leave_out: tuple[tuple[Name, float], ...] = ()


class RatingSpec(SiteKeys, ExperimentSpec):
    zoom: Zoom = 3
    categories: Annotated[int, Field(ge=2, le=9)] = 6
    windows: Windows = Windows()
    feedback: bool = True

    def free_keys(self) -> set[str]:
        keys = super().free_keys() | (set() if self.windows.practice_levels else {"feedback"})
        if self.images is None:
            return keys | {"simulation.patch"}
        return keys | {"simulation"} | ({"images.signal"} if self.images.present else set())

    @property
    def sets(self) -> list[tuple[bool, str, float]]:
        """(practice, filter, level): the filters by turns, from the central levels outwards."""
        windows = self.windows
        middle = (min(windows.levels) + max(windows.levels)) / 2
        return [
            (practice, name, float(level))
            for practice, levels in ((True, windows.practice_levels), (False, windows.levels))
            for level, name in itertools.product(
                sorted(levels, key=lambda x: (abs(x - middle), x)), self.filters
            )
            if (name, level) not in windows.leave_out
        ]

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        for name, _ in self.windows.leave_out:
            if name not in self.filters:
                raise ValueError(
                    f"windows.leave_out names {name!r}; the filters are {self.filters}"
                )
        if all(practice for practice, _, _ in self.sets):
            raise ValueError("windows.leave_out leaves no set to read")
        trials = len(self.sets) * (self.simulation.present + self.simulation.absent)
        limits.require_at_most(trials, MOST_TRIALS, "the number of trials")
        return self
