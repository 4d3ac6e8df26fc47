"""The reader analysis of Judy and Swensson (1987): single readers and their consensus."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime.errors import InputError
from dprime.roc.binormal_fit import Binormal, binormal


@dataclass(frozen=True)
class FitAverage:
    """The average of some binormal fits, within a `Panel`. What too few fits cannot give is NaN.

    Attributes
    ----------
    d_a, d_a_se : float
        The mean d_a, with a standard error from the fits' spread.
    slope, log_slope_se : float
        The geometric-mean slope, with the standard error of its logarithm.
    left_out : tuple of int
        The places of the fits that are not finite.
    """

    d_a: float
    d_a_se: float
    slope: float
    log_slope_se: float
    left_out: tuple[int, ...]


@dataclass(frozen=True)
class Panel:
    """Single readers beside their consensus, as `panel` returns them.

    Attributes
    ----------
    fits : tuple of Binormal
        Each reader's fit.
    readers : FitAverage
        The average of those.
    consensus_fits : tuple of Binormal
        The fits of the lower and of the higher median rating.
    consensus : FitAverage
        The average of those two.
    gain : float
        The consensus's d_a less the readers'.
    """

    fits: tuple[Binormal, ...]
    readers: FitAverage
    consensus_fits: tuple[Binormal, ...]
    consensus: FitAverage
    gain: float


def consensus(ratings: ArrayLike) -> Floats:
    """Gives the readers' median rating of each case.

    Parameters
    ----------
    ratings : array_like, shape (readers, cases)
        The ratings.

    Returns
    -------
    ndarray, shape (2, cases)
        The lower and the higher median, which are equal for an odd number of readers.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.roc.consensus([[1], [2], [5], [6]]).tolist()
    [[2.0], [5.0]]
    """
    ordered = np.sort(check.finite_floats("ratings", ratings, dimensions=2), axis=0)
    return ordered[[(len(ordered) - 1) // 2, len(ordered) // 2]]


def panel(*, present: ArrayLike, absent: ArrayLike, confidence: float = 0.95) -> Panel:
    """Fits each reader and their consensus, as Judy and Swensson (1987) did.

    Parameters
    ----------
    present, absent : array_like, shape (readers, cases)
        The ratings of each class.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    Panel
        The fits, their averages, and the consensus's `gain`.

    Examples
    --------
    >>> import dprime as dp
    >>> absent, noise = dp.noise.white(2, (4, 100), seed=1)
    >>> dp.roc.panel(present=noise + 1, absent=absent).gain > 0
    True
    """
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
