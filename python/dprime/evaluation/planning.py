"""How many images a study needs, supposing that the estimates so far are the truth."""

import bisect
import math
from collections.abc import Callable

from dprime import _arguments as check
from dprime import _normal, limits
from dprime.evaluation.comparison import Comparison, recover_limits
from dprime.evaluation.evaluation import Evaluation, area_of
from dprime.evaluation.pivots import Pivot


def images_for_precision(evaluation: Evaluation, half_width: float) -> int | None:
    """The images in each class for an interval of d' ± `half_width`, or None if none will do."""
    wanted = check.positive("half_width", half_width)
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
    """The images in each class of each set that decide the comparison with probability `power`.

    `difference` is the true difference to suppose, in place of the observed one. Returns None if it
    lies so near the margin that no number within the limit would do, if the second set would still
    not show the signal, or if the verdict is withheld.
    """
    truth = comparison.difference if difference is None else check.number("difference", difference)
    z = _normal.two_sided(comparison.confidence)
    stretch = 1 + _normal.quantile(check.fraction("power", power)) / z
    distance, first_d_prime = truth + comparison.margin, comparison.first.d_prime
    if comparison.verdict == "withheld":
        return None
    second_d_prime = first_d_prime + truth
    if comparison.measure == "area":
        second_d_prime = math.sqrt(2) * _normal.quantile(area_of(first_d_prime) + truth)
    if not math.isfinite(second_d_prime) or (distance > 0 and second_d_prime <= 1e-9):
        return None

    def enough(count: int) -> bool:
        first = _resized(comparison.first, count)
        second = _resized(comparison.second, count, second_d_prime)
        if first is None or second is None:
            return False
        middle, low, high = recover_limits(
            first, second, comparison.correlation, comparison.confidence, comparison.measure
        )
        if distance <= 0:
            return stretch * (high - middle) < -distance
        return stretch * (middle - low) < distance and second.interval(seen)[0] > 0

    seen = _normal.widened(comparison.confidence, stretch**2)
    return _fewest(enough)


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
