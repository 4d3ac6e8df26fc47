"""The spec of a display-window study."""

import itertools
from typing import Self

from pydantic import model_validator

from dprime import limits
from dprime.specs.display import MonitorStyle
from dprime.specs.sections import Spec
from dprime.specs.sites import Simulation, SiteCount, SiteKeys, SitesOrArea
from dprime.specs.values import Positive, Several, Share

_WIDTH_FACTORS = (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 4)


class Windows(MonitorStyle):
    levels: Several[float] = tuple(map(float, range(95, 231, 5)))
    map_widths: Several[Positive] | None = None

    @property
    def widths(self) -> list[float]:
        """`width` first, then the map's others."""
        least = 1 if self.function == "linear" else 0
        others = self.map_widths or [w for f in _WIDTH_FACTORS if (w := f * self.width) >= least]
        return list(dict.fromkeys([self.width, *others]))

    @property
    def settings(self) -> list[tuple[float, float]]:
        """The width and the level of each window."""
        return list(itertools.product(self.widths, self.levels))


class Population(Simulation):
    present: SiteCount = 10_000
    absent: SiteCount = 10_000


class DisplayWindowSpec(SiteKeys, Spec):
    share: Share = 0.95
    windows: Windows = Windows()
    simulation: Population = Population()
    images: SitesOrArea | None = None

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        count = len(self.windows.levels) * len(self.windows.widths)
        limits.require_at_most(count, limits.CONDITIONS, "the number of windows")
        return self
