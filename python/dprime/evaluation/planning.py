"""How many images a study needs, supposing that the estimates so far are the truth."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable

from dprime import _core, limits
from dprime._statistics import normal
from dprime._support import arguments as check
from dprime.errors import InputTypeError
from dprime.evaluation.area import Limits, binormal_area, difference_reach
from dprime.evaluation.comparison import Comparison, area_variance, margin_in_area, recover_limits
from dprime.evaluation.evaluation import Evaluation
from dprime.evaluation.pivots import Pivot, StudentPivot
from dprime.evaluation.searching.result import Search
from dprime.evaluation.twins import FEWEST_SCANS

#: The typical value and limits in a study of so many images a class, at a confidence.
Plan = Callable[[int, float], Limits | None]

_FIRST_TRIED = 4
_HIGHEST_AREA = 1 - 1e-9  # an area of 1 has no finite d'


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
        the margin, if the second set would still not show the signal, if the ROC area would never
        confirm a pass that needs it, or if the verdict is withheld.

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
    first, second, confidence = comparison.first, comparison.second, comparison.confidence
    if comparison.verdict == "withheld":
        return None
    distance, seen = truth + comparison.margin, normal.widened(confidence, stretch**2)
    if isinstance(first, Search):
        assert isinstance(second, Search)
        plans = _search_plan(first, first.area), _search_plan(second, first.area + truth)
        differences, least = [(_recovered(*plans, comparison), distance)], second.chance
    else:
        assert isinstance(second, Evaluation)
        by_area, least = comparison.measure == "area", 0
        d_prime = first.d_prime + truth
        if by_area:
            d_prime = math.sqrt(2) * normal.quantile(min(first.area + truth, _HIGHEST_AREA))
        plans = _plan(first, first.d_prime), _plan(second, d_prime)
        in_area = _area_plan(first, second, comparison)
        differences = [(in_area if by_area else _recovered(*plans, comparison), distance)]
        if not by_area and distance > 0 and not (first.normal and second.normal):
            # Then a pass must hold in area too.
            change = comparison.in_area[0] + binormal_area(d_prime) - second.binormal_area
            if (room := change + margin_in_area(first, comparison.margin)) <= 0:
                return None
            differences.append((in_area, room))

    def enough(count: int) -> bool:
        for plan, room in differences:
            if (limits := plan(count, confidence)) is None:
                return False
            middle, low, high = limits
            if stretch * (middle - low if room > 0 else high - middle) >= abs(room):
                return False
        shown = plans[1](count, seen)
        return distance <= 0 or (shown is not None and shown[1] > least)

    return _fewest(enough)


def _plan(evaluation: Evaluation, d_prime: float) -> Plan:
    def at(count: int, confidence: float) -> Limits | None:
        pivot = _resized(evaluation, count, d_prime) if math.isfinite(d_prime) else None
        return None if pivot is None else (pivot.d_prime, *pivot.interval(confidence))

    return at


def _search_plan(search: Search, area: float) -> Plan:
    return lambda count, level: search.planned(count, area, level) if 0 <= area <= 1 else None


def _recovered(first: Plan, second: Plan, comparison: Comparison) -> Plan:
    def at(count: int, confidence: float) -> Limits | None:
        a, b = first(count, confidence), second(count, confidence)
        return a and b and recover_limits(a, b, comparison.correlation)

    return at


def _area_plan(first: Evaluation, second: Evaluation, comparison: Comparison) -> Plan:
    """The limits about a difference of zero."""
    sizes = [*first.sizes, *second.sizes]
    pilot = len(sizes) / sum(1 / size for size in sizes)
    variance = area_variance(first, second, paired=comparison.paired)
    worth = min(each.ranked.images / min(each.sizes) for each in (first, second))

    def at(count: int, confidence: float) -> Limits:
        reach = difference_reach(variance * pilot / count, worth * count, confidence)
        return 0.0, -reach, reach

    return at


def _resized(
    evaluation: Evaluation, count: int, d_prime: float | None = None
) -> Pivot | StudentPivot | None:
    """The typical pivot for `count` images a class that are as dependent as the present ones."""
    pivot, sizes = evaluation.pivot, evaluation.sizes
    d_prime = evaluation.d_prime if d_prime is None else d_prime
    if isinstance(pivot, StudentPivot):
        blocks = count * pivot.count // sizes[0]
        return pivot.typical(d_prime, blocks) if blocks >= FEWEST_SCANS else None
    scale = evaluation.inflation * len(sizes) / count
    plain = _core.joint_df(sizes[0] - 1, sizes[-1] - 1, pivot.channels)
    df = pivot.df / plain * 2 * (count - 1)
    if df < pivot.channels + 1:
        return None
    return pivot.typical(d_prime, scale, df)


def _fewest(enough: Callable[[int], bool]) -> int | None:
    high = _FIRST_TRIED
    while not enough(high):
        if high > limits.IMAGES_PER_CONDITION:
            return None
        high *= 2
    return bisect.bisect_left(range(high), True, lo=high // 2, key=enough)
