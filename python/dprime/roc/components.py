"""The variance of a mean over readers, by Obuchowski and Rockette, with Hillis's freedom."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from dprime._statistics.student import StandardError
from dprime.roc.endpoints import Figures

_ROUNDING = 1e-22


class Components(NamedTuple):
    """Of the readers' figures, or of their differences between two modalities.

    `spread` is the variance between the readers. The cases give each reader's figure the variance
    `own`, and two readers' the covariance `shared`, on average.
    """

    mean: float
    readers: int
    spread: float
    own: float
    shared: float

    @classmethod
    def of(cls, later: Figures, earlier: Figures | None, delong: bool) -> "Components":
        values, moves, units = later.values, later.moves, later.units
        if earlier is not None:
            values, moves, units = (
                values - earlier.values,
                moves - earlier.moves,
                units | earlier.units,
            )
        values, count = values[~np.isnan(values)], int(units.sum())
        readers, sums = len(values), moves.sum(axis=1)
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
        between = self.spread / self.readers
        return (
            (self.readers - 1) * (self.variance / between) ** 2 if between > _ROUNDING else math.inf
        )

    def limits(self, confidence: float) -> tuple[float, float]:
        return StandardError(self.se, self.df).about(self.mean, confidence)

    def p(self) -> float:
        if not self.variance:
            return 1.0 if abs(self.mean) < 1e-12 else math.nan
        return 2 * float(stdtr(self.df, -abs(self.mean) / self.se))
