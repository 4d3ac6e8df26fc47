"""The variance of a mean over readers, by Obuchowski and Rockette, with Hillis's freedom."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from dprime._statistics.student import StandardError
from dprime.roc.endpoints import Figures

_ROUNDING = 1e-22


class Components(NamedTuple):
    """Of the readers' figures, or of their differences between two modalities.

    `spread` is the variance between the readers. The cases give each reader's figure the variance
    `own`, and two readers' the covariance `shared`, on average. Between two separate panels,
    `panels_df` is Welch's freedom of the spread.
    """

    mean: float
    readers: int
    spread: float
    own: float
    shared: float
    panels_df: float = 0

    @classmethod
    def of(cls, figures: Figures, delong: bool) -> "Components":
        values, moves = figures.values[figures.read], figures.moves
        count, readers, sums = int(figures.units.sum()), len(values), moves.sum(axis=1)
        # The cross-products about each reader's mean, without a dense matrix of them.
        squares = float(moves.data @ moves.data - sums @ sums / count)
        total = moves.sum(axis=0)
        of_sum = float(total @ total - sums.sum() ** 2 / count)
        scale = 1 if delong else (count - 1) / count
        own = scale * squares / readers
        if readers == 1:
            return cls(float(values[0]), 1, 0.0, own, own)
        shared = scale * (of_sum - squares) / (readers * (readers - 1))
        return cls(float(values.mean()), readers, float(values.var(ddof=1)), own, shared)

    @classmethod
    def between(cls, later: Figures, earlier: Figures, delong: bool) -> "Components":
        """Over the readers of both modalities or, if the panels are separate, over each panel."""
        both = later.read & earlier.read
        if both.sum() < min(2, later.read.sum(), earlier.read.sum()):
            return cls._of_panels(later, earlier, delong)
        later, earlier = later.of_readers(both), earlier.of_readers(both)
        values, moves = later.values - earlier.values, later.moves - earlier.moves
        units = later.units | earlier.units
        return cls.of(replace(later, values=values, moves=moves, units=units), delong)

    @classmethod
    def _of_panels(cls, later: Figures, earlier: Figures, delong: bool) -> "Components":
        """Readers who are nested in modalities (Hillis, 2014)."""
        units = later.units | earlier.units
        a, b = (cls.of(replace(each, units=units), delong) for each in (later, earlier))
        x, y = (each.moves.sum(axis=0)[units] / each.read.sum() for each in (later, earlier))
        across = float((x - x.mean()) @ (y - y.mean())) * (1 if delong else 1 - 1 / len(x))
        parts, counts = np.array([(each.spread / each.readers, each.readers) for each in (a, b)]).T
        freedom = parts.sum() ** 2 / ((parts**2 / (counts - 1)).sum() or 1)
        readers, own, shared = a.readers + b.readers, a.own + b.own, a.shared + b.shared
        spread = readers * float(parts.sum())
        return cls(
            a.mean - b.mean, readers, spread, own - 2 * across, shared - 2 * across, freedom or 1
        )

    @property
    def variance(self) -> float:
        found = self.spread / self.readers + max(0.0, self.shared)
        return found if found > _ROUNDING else 0.0

    @property
    def se(self) -> float:
        return math.sqrt(self.variance)

    @property
    def df(self) -> float:
        """NaN if nothing varies."""
        if not self.variance:
            return math.nan
        between, freedom = self.spread / self.readers, self.panels_df or self.readers - 1
        return freedom * (self.variance / between) ** 2 if between > _ROUNDING else math.inf

    def limits(self, confidence: float) -> tuple[float, float]:
        return StandardError(self.se, self.df).about(self.mean, confidence)

    def p(self) -> float:
        if not self.variance:
            return 1.0 if abs(self.mean) < 1e-12 else math.nan
        return 2 * float(stdtr(self.df, -abs(self.mean) / self.se))
