"""How many images a study needs, supposing that the estimates so far are the truth."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable

from dprime import limits
from dprime._statistics import normal
from dprime._support import arguments as check
from dprime.errors import InputTypeError
from dprime.evaluation.comparison import Comparison, recover_limits
from dprime.evaluation.evaluation import Evaluation, Limits, limits_of
from dprime.evaluation.pivots import Pivot
from dprime.evaluation.searching.result import Search


def images_for_precision(evaluation: Evaluation, half_width: float) -> int | None:
    """Finds how many images would give d' to a wanted precision, if the estimate is the truth.

    Parameters
    ----------
    evaluation : Evaluation
        The result of a pilot study.
    half_width : float
        The wanted half-width of the interval of d'.

    Returns
    -------
    int or None
        The number of images in each class, or None if no number will do.

    Examples
    --------
    >>> import dprime as dp
    >>> images, disk = dp.noise.white(100, 16, seed=1), dp.signals.disk(16, 4, amplitude=0.5)
    >>> pilot = dp.evaluate(dp.NPW(), absent=images[:50], present=images[50:] + disk, signal=disk)
    >>> round(dp.images_for_precision(pilot, 0.25), -1)
    160
    """
    wanted = check.positive("half_width", half_width)
    if not isinstance(evaluation, Evaluation):
        raise InputTypeError("give a result of evaluate; for a search, use images_for_verdict")
    if not math.isfinite(evaluation.high):
        return None

    def enough(count: int) -> bool:
        pivot = _resized(evaluation, count)
        if pivot is None:
            return False
        low, high = pivot.interval(evaluation.confidence)
        return high - low <= 2 * wanted

    return _fewest(enough)


def images_for_verdict(
    comparison: Comparison, *, power: float = 0.8, difference: float | None = None
) -> int | None:
    """Finds how many images would decide a comparison, if the estimates are the truth.

    Parameters
    ----------
    comparison : Comparison
        The comparison in a pilot study.
    power : float
        The wanted probability of a decision.
    difference : float, optional
        The true difference to suppose, in place of the observed one.

    Returns
    -------
    int or None
        The number of images in each class of each set. It is None if the difference lies too near
        the margin, if the second set would still not show the signal, or if the verdict is
        withheld.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> images, disk = dp.noise.white(100, 16, seed=1), dp.signals.disk(16, 4, amplitude=0.5)
    >>> a, b = (dp.evaluate(dp.NPW(), absent=half, signal=disk) for half in np.split(images, 2))
    >>> pilot = dp.compare(a, b, margin=0.3, linear=True)
    >>> round(dp.images_for_verdict(pilot, difference=0), -1)
    240
    """
    truth = comparison.difference if difference is None else check.number("difference", difference)
    z = normal.two_sided(comparison.confidence)
    stretch = 1 + normal.quantile(check.fraction("power", power)) / z
    distance, confidence = truth + comparison.margin, comparison.confidence
    if comparison.verdict == "withheld":
        return None
    plan_first, plan_second = _plan(comparison, None), _plan(comparison, truth)
    least = getattr(comparison.second, "chance", 0.5 if comparison.measure == "area" else 0)
    seen = normal.widened(confidence, stretch**2)

    def enough(count: int) -> bool:
        first, second = plan_first(count, confidence), plan_second(count, confidence)
        if first is None or second is None:
            return False
        middle, low, high = recover_limits(first, second, comparison.correlation)
        if distance <= 0:
            return stretch * (high - middle) < -distance
        shown = plan_second(count, seen)
        return stretch * (middle - low) < distance and shown is not None and shown[1] > least

    return _fewest(enough)


def _plan(comparison: Comparison, change: float | None) -> Callable[[int, float], Limits | None]:
    """The first set's limits at a count and a confidence or, with a true `change`, the second's."""
    first, measure = comparison.first, comparison.measure
    own = first if change is None else comparison.second
    truth = first.limits(measure, 0.5)[0] + (change or 0)
    if isinstance(own, Search):
        return lambda count, level: own.planned(count, truth, level) if 0 <= truth <= 1 else None
    if change is not None and measure == "area":
        truth = math.sqrt(2) * normal.quantile(truth)

    def at(count: int, level: float) -> Limits | None:
        pivot = math.isfinite(truth) and _resized(own, count, None if change is None else truth)
        return limits_of(pivot, measure, level) if pivot else None

    return at


def _resized(evaluation: Evaluation, count: int, d_prime: float | None = None) -> Pivot | None:
    """The typical pivot for `count` images a class that are as dependent as the present ones."""
    pivot, sizes = evaluation.pivot, evaluation.sizes
    scale = evaluation.inflation * len(sizes) / count
    df = pivot.df / sum(size - 1 for size in sizes) * len(sizes) * (count - 1)
    if df < pivot.channels + 1:
        return None
    return pivot.typical(evaluation.d_prime if d_prime is None else d_prime, scale, df)


def _fewest(enough: Callable[[int], bool]) -> int | None:
    high = 4
    while not enough(high):
        if high > limits.IMAGES_PER_CONDITION:
            return None
        high *= 2
    return bisect.bisect_left(range(high), True, lo=high // 2, key=enough)
