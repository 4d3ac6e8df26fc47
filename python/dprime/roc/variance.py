"""The variance of the trapezoidal area (DeLong, DeLong and Clarke-Pearson, 1988)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import expit, logit

from dprime._statistics import normal
from dprime._support import arguments as check
from dprime.errors import InputError
from dprime.roc.empirical import placements


@dataclass(frozen=True)
class DeLong:
    """An ROC area with its interval, as `delong` returns it.

    Attributes
    ----------
    area : float
        The trapezoidal area.
    se : float
        The standard error.
    low, high : float
        The limits of the confidence interval.
    status : str
        It is "ok", "separated" for an area of 0 or 1, or "all tied". With "no variance" a class has
        one case, so `se` is NaN and the limits are 0 and 1.
    """

    area: float
    se: float
    low: float
    high: float
    status: str


@dataclass(frozen=True)
class PairedDeLong:
    """The difference between two ROC areas, as `delong_paired` returns it.

    Attributes
    ----------
    areas : tuple of float
        The two areas.
    difference : float
        The second area less the first.
    se : float
        The standard error.
    low, high : float
        The limits of the confidence interval.
    z, p : float
        The test that the areas are equal.
    status : str
        It is "ok", or "no variance", with which `p` is 1 or NaN.
    """

    areas: tuple[float, float]
    difference: float
    se: float
    low: float
    high: float
    z: float
    p: float
    status: str


def delong(
    *,
    present: ArrayLike,
    absent: ArrayLike,
    confidence: float = 0.95,
    method: Literal["logit", "plain"] = "logit",
) -> DeLong:
    """Computes the ROC area with DeLong's interval.

    Where the standard error is zero, the limits invert Hanley and McNeil's variance instead.

    Parameters
    ----------
    present, absent : array_like, shape (cases,)
        The scores of each class.
    confidence : float
        The confidence of the intervals, between 0 and 1.
    method : {"logit", "plain"}
        The scale on which the interval is formed. The plain one is pROC's, and covers less well.

    Returns
    -------
    DeLong
        The `area`, with its standard error and limits.

    Examples
    --------
    >>> import dprime as dp
    >>> round(dp.roc.delong(present=[2, 2, 3], absent=[1, 2, 2]).se, 6)
    0.157135
    """
    check.choice("method", method, ("logit", "plain"))
    check.fraction("confidence", confidence)
    x, y = placements(
        present=check.finite_floats("present", present, dimensions=1),
        absent=check.finite_floats("absent", absent, dimensions=1),
    )
    area = float(x.mean())
    if min(len(x), len(y)) < 2:
        return DeLong(area, math.nan, 0.0, 1.0, "no variance")
    se = math.sqrt(x.var(ddof=1) / len(x) + y.var(ddof=1) / len(y))
    return area_interval(area, se, len(x), len(y), confidence, method)


def area_interval(
    area: float, se: float, n_present: int, n_absent: int, confidence: float, method: str = "logit"
) -> DeLong:
    z = normal.two_sided(confidence)
    if se == 0:
        low = _score_limit(area, n_present, n_absent, z)
        high = 1 - _score_limit(1 - area, n_absent, n_present, z)
        return DeLong(area, se, low, high, "separated" if area in (0, 1) else "all tied")
    if method == "plain":
        return DeLong(area, se, max(0.0, area - z * se), min(1.0, area + z * se), "ok")
    return DeLong(area, se, *logit_limits(area, se, z), "ok")


def logit_limits(area: float, se: float, z: float) -> tuple[float, float]:
    """Those that lie z standard errors away on the logit scale."""
    reach = z * se / (area * (1 - area))
    return float(expit(logit(area) - reach)), float(expit(logit(area) + reach))


def delong_paired(
    *, present: ArrayLike, absent: ArrayLike, confidence: float = 0.95
) -> PairedDeLong:
    """Tests the difference between two ROC areas on the same cases, by DeLong's method.

    Parameters
    ----------
    present, absent : array_like, shape (2, cases)
        The two sets of scores of each class.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    PairedDeLong
        The second area less the first, with its limits and p.

    Examples
    --------
    >>> import dprime as dp
    >>> found = dp.roc.delong_paired(present=[[2, 4], [4, 5]], absent=[[1, 3], [1, 3]])
    >>> found.difference
    0.25
    """
    x, y = placements(present=present, absent=absent)
    if x.shape[:-1] != (2,) or min(x.shape[1], y.shape[1]) < 2:
        raise InputError(
            f"present has shape {np.shape(present)} and absent {np.shape(absent)}; give two rows "
            "of at least two cases in each"
        )
    first, second = x.mean(axis=1).tolist()
    difference = second - first
    se = math.sqrt(sum(np.diff(each, axis=0).var(ddof=1) / each.shape[1] for each in (x, y)))
    if se < 1e-14:
        nan, same = math.nan, abs(difference) < 1e-14
        # Two curves that differ in no case have a limit of zero, unless neither could vary.
        limit = 0.0 if same and x[0].var() + y[0].var() > 0 else nan
        z, p = (0.0, 1.0) if same else (nan, nan)
        return PairedDeLong((first, second), difference, 0.0, limit, limit, z, p, "no variance")
    reach, z = normal.two_sided(confidence) * se, difference / se
    low, high = max(-1.0, difference - reach), min(1.0, difference + reach)
    return PairedDeLong(
        (first, second), difference, se, low, high, z, 2 * normal.cdf(-abs(z)), "ok"
    )


def _score_limit(area: float, n_present: int, n_absent: int, z: float) -> float:
    """The lowest true area from which `area` lies within z standard errors."""

    def excess(a: float) -> float:
        spread = 1 + (n_present - 1) * (1 - a) / (2 - a) + (n_absent - 1) * a / (1 + a)
        return area - a - z * math.sqrt(a * (1 - a) * spread / (n_present * n_absent))

    return 0.0 if area == 0 else float(brentq(excess, 0, min(area, 1 - 1e-15), xtol=1e-15))
