"""Figures of merit for a signal whose place is not known: the LROC and EFROC areas."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from dprime._statistics import normal
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime.errors import InputError
from dprime.roc.empirical import Curve, curve, placements
from dprime.roc.variance import logit_limits

# A signal adds anything from 0 to 1 to the EFROC area, and so varies less than a hit or a miss.
_TRIALS_TO_A_SIGNAL = 1.5


@dataclass(frozen=True, eq=False)
class Localization:
    """An LROC or EFROC area, as `lroc` and `efroc` return it.

    Attributes
    ----------
    area : float
        The area.
    se : float
        The standard error.
    low, high : float
        The limits of the confidence interval.
    curve : Curve
        The curve, whose `tpf` is the fraction of the signals that are found and above the
        threshold.
    """

    area: float
    se: float
    low: float
    high: float
    #: The number of right or wrong answers that would be as precise.
    trials: float = field(repr=False)
    curve: Curve = field(repr=False)
    #: That of each absent and each present image on the area.
    influence: tuple[Floats, Floats] = field(repr=False)


def lroc(
    *, present: ArrayLike, absent: ArrayLike, located: ArrayLike, confidence: float = 0.95
) -> Localization:
    """Computes the LROC area: the chance that a signal is located, and rated above no signal.

    Parameters
    ----------
    present, absent : array_like, shape (images,)
        The one rating of each image.
    located : array_like of bool, shape (images,)
        Whether the mark in each present image was right.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    Localization
        The `area`, with its limits and its curve.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.roc.lroc(present=[3, 5, 4, 0], absent=[1, 2], located=[1, 1, 0, 1]).area
    0.5
    """
    y = check.finite_floats("present", present, dimensions=1)
    x = check.finite_floats("absent", absent, dimensions=1)
    hits = check.finite_floats("located", located, dimensions=1)
    if hits.shape != y.shape or not np.isin(hits, (0, 1)).all():
        raise InputError(f"located must be true or false for each of the {len(y)} present images")
    y = with_misses_last(y, hits == 1, min(x.min(), y.min()))
    of_present, of_absent = placements(present=y, absent=x)
    whole, area = curve(present=y, absent=x), float(of_present.mean())
    ends = len(whole.fpf) - (not hits.all())  # the last point would count the misses
    shown = Curve(whole.fpf[:ends], whole.tpf[:ends], whole.thresholds[:ends])
    influence = (of_absent - area) / len(x), (of_present - area) / len(y)
    return _with_interval(area, influence, len(y), shown, confidence)


def with_misses_last(ratings: Floats, right: Array, lowest: float) -> Floats:
    """With a wrong mark below every other rating, the ordinary ROC area is the LROC area."""
    return np.where(right, ratings, lowest - 1 - abs(lowest))


def efroc(
    *, present: Sequence[ArrayLike], absent: Sequence[ArrayLike], confidence: float = 0.95
) -> Localization:
    """Computes the EFROC area (Popescu, 2011), for images that may hold several signals.

    It is the mean over the signals of exp(-v), where v is the mean number of false marks in an
    absent image that score higher.

    Parameters
    ----------
    present : sequence of array_like
        The scores of each present image's signals, with -inf for one that was not marked.
    absent : sequence of array_like
        The scores of each absent image's false marks.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    Localization
        The `area`, with its limits and its curve.

    Examples
    --------
    >>> import dprime as dp
    >>> round(dp.roc.efroc(present=[[2.5], [4], [1.5]], absent=[[1, 3], [2]]).area, 6)
    0.658137
    """
    (y, holders), (x, makers) = _joined("present", present), _joined("absent", absent)
    if not len(y):
        raise InputError("present has no signal; give the scores of each image's signals")
    x, makers, images = x[x > -np.inf], makers[x > -np.inf], len(absent)
    worth = np.where(y > -np.inf, np.exp(-(len(x) - count_below(np.sort(x), y)) / images), 0)
    area, order = float(worth.mean()), np.argsort(y)
    summed = np.concatenate([[0], np.cumsum(worth[order])]) / len(y)
    harm = sum(summed[y[order].searchsorted(x, side)] for side in ("left", "right")) / 2
    of_absent = np.bincount(makers, harm, images)
    influence = (
        (of_absent.mean() - of_absent) / images,
        np.bincount(holders, worth - area, len(present)) / len(y),
    )
    thresholds = np.append(np.inf, np.unique(np.concatenate([x, y[y > -np.inf]]))[::-1])
    false, found = (len(scores) - np.sort(scores).searchsorted(thresholds) for scores in (x, y))
    fpf, tpf = np.append(-np.expm1(-false / images), 1), np.append(found, found[-1]) / len(y)
    shown = Curve(fpf, tpf, np.append(thresholds, -np.inf))
    return _with_interval(area, influence, _TRIALS_TO_A_SIGNAL * len(y), shown, confidence)


def count_below(rising: Array, values: Array) -> Floats:
    """How many lie below each value. A tie counts one half."""
    return (rising.searchsorted(values, "left") + rising.searchsorted(values, "right")) / 2


def _joined(name: str, images: Sequence[ArrayLike]) -> tuple[Floats, Array]:
    """All the scores, and the image of each."""
    own = [np.ravel(np.asarray(each, np.float64)) for each in images]
    scores = np.concatenate([np.zeros(0), *own])
    if len(own) < 2 or not (scores < np.inf).all():
        raise InputError(f"{name} needs two images or more, and scores that are not NaN or +inf")
    return scores, np.repeat(range(len(own)), [len(each) for each in own])


def variance_of(influence: Sequence[Floats]) -> float:
    """Of an estimate from independent images."""
    return sum(
        float(part @ part) * len(part) / (len(part) - 1) if len(part) > 1 else math.nan
        for part in influence
    )


def _with_interval(
    area: float, influence: tuple[Floats, Floats], trials: float, shown: Curve, confidence: float
) -> Localization:
    se = math.sqrt(variance_of(influence))
    low, high = limits(area, se, trials, check.fraction("confidence", confidence))
    return Localization(area, se, low, high, trials, shown, influence)


def limits(area: float, se: float, trials: float, confidence: float) -> tuple[float, float]:
    """On the logit scale. Near 0 or 1, where that fails, they are Wilson's."""
    z = normal.two_sided(confidence)
    if trials * min(area, 1 - area) < 5 or not se > 0:
        return wilson(area, trials, confidence)
    return logit_limits(area, se, z)


def wilson(share: float, count: float, confidence: float) -> tuple[float, float]:
    z = normal.two_sided(confidence)
    reach = z * math.sqrt(count * share * (1 - share) + z**2 / 4)
    low, high = ((count * share + z**2 / 2 + each) / (count + z**2) for each in (-reach, reach))
    return 0.0 if share == 0 else low, 1.0 if share == 1 else high
