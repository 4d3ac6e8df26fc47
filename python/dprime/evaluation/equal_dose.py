"""The dose at which a method equals a reference whose noise it shares.

Between its doses, the method's detectability is taken to be linear in √dose. No law is fitted, so
whatever the sets share cancels in the gap between them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from dprime._support.arguments import Floats

_ROUNDING = 1e-7  # a smaller gap is none
_STEPS = 64  # between two doses, since a limit can cross zero and return


class EqualDose(NamedTuple):
    """`dose` is NaN if the gap has no zero. An open limit is 0, or infinite."""

    dose: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Gap:
    """`values` has the test's d' at each of its rising `doses`, and last the reference's.

    The limits lie `quantile` standard errors from the gap.
    """

    doses: Sequence[float]
    values: Floats
    covariance: Floats
    quantile: float

    def equal_dose(self, near: float) -> EqualDose:
        roots = np.sqrt(self.doses)
        start = min(self._zeros(roots), key=lambda root: abs(root**2 - near), default=None)
        found = math.nan if start is None else start
        if start is None:
            start = roots[-1] if self._limit(roots[-1], 0) < 0 else roots[0]
        above = _first(lambda root: self._limit(root, -1), [start, *roots[roots > start]])
        below = _first(lambda root: -self._limit(root, 1), [start, *roots[roots < start][::-1]])
        low, high = 0.0 if below is None else below, math.inf if above is None else above
        return EqualDose(*(self._dose_of(root) for root in (found, low, high)))

    def _dose_of(self, root: float) -> float:
        """A tested dose comes back exactly."""
        return next((dose for dose in self.doses if math.sqrt(dose) == root), float(root) ** 2)

    def _zeros(self, roots: Floats) -> list[float]:
        gaps = self.values[:-1] - self.values[-1]
        gaps = np.where(np.abs(gaps) < _ROUNDING, 0, gaps)
        crossed = np.flatnonzero(gaps[:-1] * gaps[1:] < 0)
        between = roots[crossed] - gaps[crossed] * np.diff(roots)[crossed] / np.diff(gaps)[crossed]
        return [*roots[gaps == 0], *between]

    def _limit(self, root: float, side: int) -> float:
        """The gap at a √dose, or its lower (-1) or upper (1) limit."""
        roots = np.sqrt(self.doses)
        weights = np.array([*(np.interp(root, roots, own) for own in np.eye(len(roots))), -1])
        error = math.sqrt(max(0.0, weights @ self.covariance @ weights))
        return float(weights @ self.values + side * self.quantile * error)


def _first(function: Callable[[float], float], path: Sequence[float]) -> float | None:
    """Where along the path the function first reaches zero."""
    knots = np.arange(len(path))
    points = np.interp(np.arange(_STEPS * knots[-1] + 1) / _STEPS, knots, path).tolist()
    for before, point in zip([points[0], *points], points, strict=False):
        if (value := function(point)) > -_ROUNDING:
            crossed = point != before and value > 0
            return float(brentq(function, before, point) if crossed else point)
    return None
