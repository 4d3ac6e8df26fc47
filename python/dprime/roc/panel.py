"""The reader analysis of Judy and Swensson (1987): single readers and their consensus."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dprime import _arguments as check
from dprime._arguments import Floats
from dprime.errors import InputError
from dprime.roc.binormal_fit import Binormal, binormal


@dataclass(frozen=True)
class FitAverage:
    """The mean d_a and geometric-mean slope of some fits, with standard errors from their spread.

    `left_out` indexes the degenerate fits. What too few fits cannot give is NaN.
    """

    d_a: float
    d_a_se: float
    slope: float
    log_slope_se: float
    left_out: tuple[int, ...]


@dataclass(frozen=True)
class Panel:
    """`consensus_fits` are the lower and the higher; `gain` is their d_a less the readers'."""

    fits: tuple[Binormal, ...]
    readers: FitAverage
    consensus_fits: tuple[Binormal, ...]
    consensus: FitAverage
    gain: float


def consensus(ratings: ArrayLike) -> Floats:
    """The lower and the higher median of (readers, cases) ratings, as (2, cases).

    >>> consensus([[1], [2], [5], [6]]).tolist()
    [[2.0], [5.0]]
    """
    ordered = np.sort(check.finite_floats("ratings", ratings, dimensions=2), axis=0)
    return ordered[[(len(ordered) - 1) // 2, len(ordered) // 2]]


def panel(*, present: ArrayLike, absent: ArrayLike, confidence: float = 0.95) -> Panel:
    """Fits each reader and both consensus ratings. Each argument is (readers, cases)."""
    x = check.finite_floats("present", present, dimensions=2)
    y = check.finite_floats("absent", absent, dimensions=2)
    if len(x) != len(y):
        raise InputError(f"present has {len(x)} readers and absent {len(y)}; they must be the same")
    single, joint = (
        tuple(
            binormal(present=a, absent=b, confidence=confidence) for a, b in zip(*rows, strict=True)
        )
        for rows in ((x, y), (consensus(x), consensus(y)))
    )
    readers, together = average(single), average(joint)
    return Panel(single, readers, joint, together, together.d_a - readers.d_a)


def average(fits: Sequence[Binormal]) -> FitAverage:
    def mean_and_se(values: list[float]) -> tuple[float, float]:
        mean = float(np.mean(values)) if values else math.nan
        se = float(np.std(values, ddof=1)) / math.sqrt(len(values)) if values[1:] else math.nan
        return mean, se

    usable = [fit for fit in fits if fit.status == "ok"]
    d_a, d_a_se = mean_and_se([fit.d_a for fit in usable])
    log_slope, log_slope_se = mean_and_se([math.log(fit.b) for fit in usable])
    left_out = tuple(i for i, fit in enumerate(fits) if fit.status != "ok")
    return FitAverage(d_a, d_a_se, math.exp(log_slope), log_slope_se, left_out)
