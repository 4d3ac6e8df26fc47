"""Dose reduction at equal detectability."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import chdtri

from dprime._statistics import normal
from dprime._statistics.student import StandardError
from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime.errors import InputError
from dprime.evaluation.comparison import (
    ASSUMES_NORMAL,
    Comparison,
    can_pair,
    compare,
    correlation_of,
    why_not_comparable,
)
from dprime.evaluation.equal_dose import Gap
from dprime.evaluation.evaluation import Evaluation, Measure
from dprime.evaluation.pivots import StudentPivot

_FALSE_ALARMS = 0.001
_FARTHEST = 1.5  # the factor by which an estimate may lie above the doses
_EXPONENTS = np.linspace(0.05, 1.5, 59)
_LOG_RATIOS = np.linspace(-math.log(100), math.log(100), 41)
_TOLERANCE = 1e-6  # of a log ratio


class _Measured(NamedTuple):
    """A detectability on the scale of d'."""

    value: float
    se: float


_Series = Mapping[float, _Measured]


@dataclass(frozen=True)
class DoseReduction:
    """The dose that a method saves, as `dose_reduction` finds it.

    A limit that lies outside the test's doses is left open: `high` is 1, or `low` is -inf. The
    status is "ok"; "unbounded", if a limit is open; or "extrapolated", if the estimate lies outside
    too. A saving that is found in d', and that the ROC area does not confirm, has the status
    "assumes normal" in the place of any other. With any other status, `reduction` is NaN:

    - "no power law": the data refute the fit, so the limits are measured doses.
    - "not reached": the test falls short at its highest dose.
    - "below the lowest dose": the test is better even at its lowest dose.
    - "undetermined": the equal dose lies far above the test's, or anywhere.
    - "not seen", or a status that withholds a `Comparison`: there are no limits either.

    Attributes
    ----------
    reduction : float
        The share of `dose` that the test method saves. It is negative if that needs more.
    low, high : float
        Its confidence limits.
    dose : float
        The dose at which the reference is matched.
    status : str
        One of those above.
    measure : {"d_prime", "area"}
        What is matched. It is the area if a set is not normal.
    """

    reduction: float
    low: float
    high: float
    dose: float
    status: str
    measure: Measure = "d_prime"


def dose_reduction(
    reference: Mapping[float, Evaluation],
    test: Mapping[float, Evaluation],
    *,
    dose: float | None = None,
    paired: bool = False,
    linear: bool = False,
    confidence: float = 0.95,
) -> DoseReduction:
    """Finds how much less dose gives a method the d' of a reference.

    Each series is fitted by its own power law of dose, with an exponent from 0.05 to 1.5. The
    interval takes the sets as independent, which is cautious for paired ones. If a set's responses
    are not normal, the doses are matched in ROC area, in which erased lesions count in full.

    Parameters
    ----------
    reference, test : dict of float to Evaluation
        Each method's result at each dose, in any one unit. The test needs two doses or more.
    dose : float, optional
        The reference's dose at which to compare. The default is its highest.
    paired : bool
        States that image i has the same noise in both methods. No law is then fitted: the test's d'
        is interpolated in √dose, and `dose` must be one of the reference's.
    linear : bool
        States that both methods are linear. Inserted signals get no verdict without it.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    DoseReduction
        Its `reduction` is the share of `dose` that the test saves, and is negative if it needs
        more. The limits are `low` and `high`, and `status` says whether they are closed.

    Examples
    --------
    >>> import dprime as dp
    >>> images, disk = dp.noise.white(400, 16, seed=1), dp.signals.disk(16, 4)
    >>> def at(dose, sd):
    ...     return dp.evaluate(dp.NPW(), absent=sd * images / dose**0.5, signal=disk)
    >>> reference, test = {100: at(100, 20)}, {dose: at(dose, 14) for dose in (25, 100)}
    >>> round(dp.dose_reduction(reference, test, linear=True).reduction, 1)
    0.5
    """
    if len(test) < 2 or not reference:
        raise InputError("a dose reduction needs the test method at two or more doses")
    for each in (*reference, *test):
        check.positive("each dose", each)
    at = max(reference) if dose is None else check.positive("dose", dose)
    if (paired or len(reference) == 1) and at not in reference:
        doses = ", ".join(f"{each:g}" for each in reference)
        raise InputError(f"dose is {at}, but the reference has only dose {doses}")
    every, nearest = [*reference.values(), *test.values()], _nearest(reference, at)
    versus = {
        dose: compare(reference[nearest], each, linear=linear, confidence=confidence)
        for dose, each in test.items()
    }
    if status := _why_withheld(every, versus.values(), linear):
        return DoseReduction(math.nan, math.nan, math.nan, at, status)

    def matched(measure: Measure) -> DoseReduction:
        if paired:
            return _paired(reference[at], test, at, measure, confidence)
        return _matched(reference, test, versus, at, measure)

    if not all(each.normal for each in every):
        return replace(matched("area"), measure="area")
    saving = matched("d_prime")
    if saving.low > 0 and not matched("area").low > 0:
        return replace(saving, status=ASSUMES_NORMAL)
    return saving


def _paired(
    reference: Evaluation,
    test: Mapping[float, Evaluation],
    at: float,
    measure: Measure,
    confidence: float,
) -> DoseReduction:
    doses = sorted(test)
    every = [*(test[dose] for dose in doses), reference]
    values, errors = np.array([_measured(each, measure) for each in every]).T
    correlations = np.eye(len(every))
    for (i, a), (j, b) in itertools.combinations(enumerate(every), 2):
        if can_pair(a, b):
            correlations[i, j] = correlations[j, i] = correlation_of(
                a, b, in_area=measure == "area"
            )
    quantile = normal.two_sided(confidence)
    counts = [each.pivot.count for each in every if isinstance(each.pivot, StudentPivot)]
    if counts and measure == "d_prime":  # the error of their area holds the allowance already
        quantile = StandardError(1, min(counts) - 1).reach(confidence)
    equal = Gap(doses, values, correlations * np.outer(errors, errors), quantile).equal_dose(at)
    if not math.isnan(equal.dose):
        status = "ok" if equal.low > 0 and equal.high < math.inf else "unbounded"
    elif equal.low == doses[-1]:
        status = "not reached"
    else:
        status = "below the lowest dose" if equal.high == doses[0] else "undetermined"
    return DoseReduction(1 - equal.dose / at, 1 - equal.high / at, 1 - equal.low / at, at, status)


def _nearest(doses: Iterable[float], at: float) -> float:
    return min(doses, key=lambda dose: abs(math.log(dose / at)))


def _measured(evaluation: Evaluation, measure: Measure) -> _Measured:
    if measure == "d_prime":
        return _Measured(evaluation.d_prime, evaluation.pivot.standard_error(evaluation.d_prime))
    # The mean and SD of the distribution that gives the area's limits are finite even at 1.
    trials = evaluation.ranked.trials(evaluation.area) + 1
    area = (evaluation.area * (trials - 1) + 1 / 2) / trials
    z = normal.quantile(area)
    slope = math.sqrt(2 * math.pi) * math.exp(z**2 / 2)
    return _Measured(math.sqrt(2) * z, slope * math.sqrt(2 * area * (1 - area) / (trials + 1)))


def _matched(
    reference: Mapping[float, Evaluation],
    test: Mapping[float, Evaluation],
    versus: Mapping[float, Comparison],
    at: float,
    measure: Measure,
) -> DoseReduction:
    """`versus` compares each of the test's doses with the reference's that is nearest to `at`."""
    nearest, confidence = _nearest(reference, at), next(iter(versus.values())).confidence
    limits = {
        dose: each.in_area[1:] if measure == "area" else (each.low, each.high)
        for dose, each in versus.items()
    }
    # All that is assumed here is that detectability does not fall as the dose rises.
    short = max((d for d, (_, high) in limits.items() if high < 0 and nearest <= at), default=0)
    better = (d for d, (low, _) in limits.items() if low > 0 and test[d].detected and nearest >= at)
    enough = min((dose for dose in better if dose > short), default=math.inf)
    first, second = (
        {dose: _measured(each, measure) for dose, each in series.items()}
        for series in (reference, test)
    )
    if short == max(test):
        status = "not reached"
    elif enough == min(test):
        status = "below the lowest dose"
    elif not (_follows_power_law(first, at) and _follows_power_law(second, at)):
        status = "no power law"
    else:
        reduction, low, high = _profile(first, second, at, confidence)
        if len(test) > 2 and not math.isnan(reduction):
            # A mild bend passes the test of fit, but not the two doses about the estimate.
            near = _around(first, at), _around(second, (1 - reduction) * at)
            _, *local = _profile(*near, at, confidence)
            least, most = 1 - max(near[1]) / at, 1 - min(near[1]) / at
            low, high = min(low, max(local[0], least)), max(high, min(local[1], most))
        return _within_doses((reduction, low, high), list(test), at)
    return DoseReduction(math.nan, 1 - enough / at, 1 - short / at, at, status)


def _around(series: _Series, dose: float) -> _Series:
    """The two results on either side of a dose, or else nearest to it."""
    doses = sorted(series)
    start = max(0, min(bisect.bisect(doses, dose) - 1, len(doses) - 2))
    return {each: series[each] for each in doses[start : start + 2]}


def _why_withheld(
    every: list[Evaluation], versus: Iterable[Comparison], linear: bool
) -> str | None:
    comparisons = list(versus)
    if len({each.region_mean for each in every}) > 1:
        raise InputError("the region's mean is ignored in some evaluations and seen in others")
    withheld = [each.status for each in comparisons if each.verdict == "withheld"]
    if not any(each.second.detected for each in comparisons):
        withheld.append("not seen")
    return why_not_comparable(every, linear=linear) or next(iter(withheld), None)


def _within_doses(fit: tuple[float, float, float], doses: list[float], at: float) -> DoseReduction:
    """Nothing is known of the curve beyond the doses, where it may level off."""
    (reduction, low, high), least, most = fit, 1 - max(doses) / at, 1 - min(doses) / at
    low = -math.inf if low < least else min(low, most)
    high = 1.0 if high > most else max(high, least)
    # Below the doses an equal one exists, since d' falls to zero. Above them there may be none.
    if not (1 - reduction) * at <= max(doses) * _FARTHEST:
        return DoseReduction(math.nan, low, high, at, "undetermined")
    if not least <= reduction <= most:
        return DoseReduction(reduction, low, high, at, "extrapolated")
    return DoseReduction(
        reduction, low, high, at, "ok" if low > -math.inf and high < 1 else "unbounded"
    )


def _follows_power_law(series: _Series, at: float) -> bool:
    """Two doses can refute it too, since the exponent is bounded."""
    cross, square = _sums(series, at)
    total = sum((value / se) ** 2 for value, se in series.values())
    misfit = total - float((np.maximum(0, cross) ** 2 / square).max())
    return misfit < float(chdtri(max(1, len(series) - 2), _FALSE_ALARMS))


def _profile(
    reference: _Series, test: _Series, at: float, confidence: float
) -> tuple[float, float, float]:
    """The reduction and its limits, if both series are power laws."""
    # Both curves pass through one d', at `at` for the reference and at ratio x `at` for the test.
    # That d' enters linearly, so least squares needs only these sums.
    cross_a, square_a = _sums(reference, at)
    cross_b, square_b = _sums(test, at)

    def explained(log_ratio: float) -> float:
        shift = np.exp(-log_ratio * _EXPONENTS)[:, None]
        cross = np.maximum(0, cross_a + shift * cross_b[:, None])
        return float((cross**2 / (square_a + shift**2 * square_b[:, None])).max())

    coarse = np.array([explained(each) for each in _LOG_RATIOS])
    top, last = int(coarse.argmax()), len(coarse) - 1
    around = _LOG_RATIOS[max(top - 1, 0)], _LOG_RATIOS[min(top + 1, last)]
    best = float(minimize_scalar(lambda each: -explained(each), bounds=around).x)
    if explained(best) < coarse[top]:
        best = float(_LOG_RATIOS[top])
    floor = explained(best) - normal.two_sided(confidence) ** 2
    allowed = np.append(_LOG_RATIOS[coarse >= floor], best)

    def limit(inside: float, beyond: Floats, otherwise: float) -> float:
        if not len(beyond):
            return otherwise
        return 1 - math.exp(
            brentq(lambda each: explained(each) - floor, inside, beyond[0], xtol=_TOLERANCE)
        )

    high = limit(allowed.min(), _LOG_RATIOS[allowed.min() > _LOG_RATIOS][::-1], 1.0)
    low = limit(allowed.max(), _LOG_RATIOS[allowed.max() < _LOG_RATIOS], -math.inf)
    return math.nan if top in (0, last) else 1 - math.exp(best), low, high


def _sums(series: _Series, at: float) -> tuple[Floats, Floats]:
    """For each exponent, the weighted sums of d' x curve and of curve²."""
    doses = np.array(list(series), float)
    curves = (doses / at) ** _EXPONENTS[:, None]
    values, errors = np.array(list(series.values())).T
    return curves @ (values / errors**2), curves**2 @ errors**-2
