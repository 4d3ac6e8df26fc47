"""The indices of Judy and Swensson (1987), with intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dprime._statistics.student import StandardError
from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime.errors import InputError
from dprime.roc.conversions import d_a_from_area
from dprime.roc.empirical import placements
from dprime.roc.variance import area_interval


class Interval(NamedTuple):
    """An estimate with its limits.

    Attributes
    ----------
    value : float
        The estimate.
    low, high : float
        The limits of the confidence interval.
    """

    value: float
    low: float
    high: float


_UNDEFINED = Interval(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Indices:
    """The indices of Judy and Swensson (1987), as `indices` returns them.

    Attributes
    ----------
    snr_a : Interval
        The classes' mean difference, over the root of their mean variance.
    area : Interval
        The trapezoidal ROC area.
    d_a : Interval
        √2 Φ⁻¹(area).
    sd_ratio : Interval
        The SD of the absent scores over that of the present ones.
    status : str
        It is "ok", or says why an index is missing. With "separated" the area is 0 or 1, so d_a is
        infinite. With "one class constant" there is no SD ratio, and with "both classes constant"
        there is no SNR_a either.
    """

    snr_a: Interval
    area: Interval
    d_a: Interval
    sd_ratio: Interval
    status: str


def indices(*, present: ArrayLike, absent: ArrayLike, confidence: float = 0.95) -> Indices:
    """Computes SNR_a, the ROC area, d_a and the SD ratio of scores, each with an interval.

    A display skews the scores, so no interval assumes that they are normal. Those of SNR_a and the
    SD ratio come from each score's influence, and those of the area and d_a are DeLong's.

    Parameters
    ----------
    present, absent : array_like, shape (cases,)
        The scores of each class.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    Indices
        Each index as an `Interval`.

    Examples
    --------
    >>> import dprime as dp
    >>> round(dp.roc.indices(present=[2, 3, 4], absent=[1, 2, 3]).snr_a.value, 9)
    1.0
    """
    return indices_of_batches(summarise(present=present, absent=absent)[None], confidence)


def summarise(*, present: ArrayLike, absent: ArrayLike) -> Floats:
    """All that the indices need of one batch of scores: a `_Class` for (present, absent)."""
    x = check.finite_floats("present", present, dimensions=1)
    y = check.finite_floats("absent", absent, dimensions=1)
    if min(len(x), len(y)) < 2:
        raise InputError(f"there are {len(x)} present and {len(y)} absent scores; each needs two")
    rows = []
    for scores, placed in zip((x, y), placements(present=x, absent=y), strict=True):
        mean = scores.mean()
        centred = scores - mean
        squared = centred**2
        moments = squared.mean(), (squared * centred).mean(), (squared**2).mean()
        area = placed.mean(), placed.var(ddof=1) / len(placed)
        rows.append([len(scores), scores.min(), scores.max(), mean, *moments, *area])
    return np.array(rows)


class _Class(NamedTuple):
    size: float
    least: float
    most: float
    mean: float
    second: float  # the central moments
    third: float
    fourth: float
    area: float
    area_variance: float  # this class's part of it

    @classmethod
    def pooled(cls, batches: Floats) -> _Class:
        size, least, most, mean, second, third, fourth, area, area_variance = batches.T
        weights = size / size.sum()
        middle = float(np.average(mean, weights=size))
        shift = mean - middle
        averaged = (
            second + shift**2,
            third + 3 * second * shift + shift**3,
            fourth + 4 * third * shift + 6 * second * shift**2 + shift**4,
            area,
            weights * area_variance,
        )
        rest = np.average(averaged, axis=1, weights=size).tolist()
        return cls(float(size.sum()), float(least.min()), float(most.max()), middle, *rest)

    @property
    def variance(self) -> float:
        return self.second * self.size / (self.size - 1)

    def mean_variance(self, of_square: float) -> float:
        """The variance of the mean of d + of_square x d², for d a score less the mean."""
        spread = self.fourth - self.second**2
        return (self.second + 2 * of_square * self.third + of_square**2 * spread) / (self.size - 1)


def indices_of_batches(summaries: Floats, confidence: float) -> Indices:
    """From `summarise` of independent batches. The moments are pooled, and the areas averaged."""
    x, y = _Class.pooled(summaries[:, 0]), _Class.pooled(summaries[:, 1])
    se = math.sqrt(x.area_variance + y.area_variance)
    estimate = area_interval(x.area, se, int(x.size), int(y.size), confidence)
    area = Interval(estimate.area, estimate.low, estimate.high)
    d_a = Interval(*d_a_from_area(area).tolist())
    constant = (x.least == x.most) + (y.least == y.most)
    if constant == 2:
        return Indices(_UNDEFINED, area, d_a, _UNDEFINED, "both classes constant")

    t = StandardError(1, min(x.size, y.size) - 1).reach(confidence)
    sd = math.sqrt((x.variance + y.variance) / 2)
    snr = (x.mean - y.mean) / sd
    error = x.mean_variance(-snr / (4 * sd)) + y.mean_variance(snr / (4 * sd))
    reach = t * math.sqrt(max(0.0, error)) / sd
    snr_a = Interval(snr, snr - reach, snr + reach)
    if constant:
        return Indices(snr_a, area, d_a, _UNDEFINED, "one class constant")

    ratio = math.sqrt(y.variance / x.variance)
    log_variance = sum((c.fourth / c.second**2 - 1) * c.size / (c.size - 1) ** 2 for c in (x, y))
    factor = math.exp(t * math.sqrt(max(0.0, log_variance)) / 2)
    status = "separated" if estimate.status == "separated" else "ok"
    return Indices(snr_a, area, d_a, Interval(ratio, ratio / factor, ratio * factor), status)
