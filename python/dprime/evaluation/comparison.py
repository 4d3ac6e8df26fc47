"""The difference between two evaluations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from dprime._statistics.verdicts import Verdict, verdict
from dprime._support import arguments as check
from dprime.errors import InputError, InputTypeError
from dprime.evaluation.area import Limits, binormal_area, difference_reach, difference_variance
from dprime.evaluation.evaluation import Evaluation, Measure
from dprime.evaluation.searching.result import Search
from dprime.pixels.stacks import correlate

Performance = Evaluation | Search

ASSUMES_NORMAL = "assumes normal"
_PASSES = ("superior", "non-inferior")
_SAME_AREA = 1.25  # the ratio up to which searched areas are alike


@dataclass(frozen=True, eq=False)
class Comparison:
    """The second of two results less the first, as `compare` returns it.

    Attributes
    ----------
    difference : float
        The difference, in the `measure` that the margin was given in.
    low, high : float
        The limits of the confidence interval.
    verdict : str
        One of "superior", "non-inferior", "inferior", "inconclusive" and "withheld".
    status : str
        It is "ok", or qualifies the verdict. A pass in d' that the ROC area does not confirm
        "assumes normal" responses, and is inconclusive if they are "not normal". The verdict is
        also inconclusive if the signal is "not seen" in the second set, or "seen in neither set".
        It is withheld if the signal was "inserted", if it is "inverted" in one set, or if either
        result has a status other than "ok" and "not normal".
    in_area : tuple of float
        The difference in area with its limits, whatever the `measure`.
    measure : {"d_prime", "area"}
        The quantity that is compared.
    margin : float
        The loss that still counts as non-inferior.
    confidence : float
        The confidence of the intervals, between 0 and 1.
    paired : bool
        Whether the two sets have the same noise.
    correlation : float
        The correlation of the two estimates, if they are paired.
    """

    difference: float
    low: float
    high: float
    verdict: Verdict
    status: str
    in_area: Limits
    measure: Measure
    margin: float
    confidence: float
    paired: bool
    correlation: float
    first: Performance = field(repr=False)
    second: Performance = field(repr=False)

    @property
    def unseen_erasure(self) -> float:
        """The share of the lesions that could be erased though the images show none that is."""
        if not isinstance(self.second, Evaluation) or self.second.inserted:
            return math.nan
        return min(1.0, -math.log((1 - self.confidence) / 2) / self.second.effective_present)

    def among(self, count: int) -> Comparison:
        """Returns the same comparison, with Bonferroni's correction for being one of several.

        Parameters
        ----------
        count : int
            The number of comparisons.
        """
        return _compared(
            self.first,
            self.second,
            self.measure,
            self.margin,
            among(self.confidence, count),
            self.paired,
            linear=self.status != "inserted",
        )


def among(confidence: float, count: int) -> float:
    """The confidence of each of several intervals that are all to hold (Bonferroni)."""
    return 1 - (1 - confidence) / count if count > 1 else confidence


def compare(
    a: Performance,
    b: Performance,
    *,
    paired: bool = False,
    margin: float | None = None,
    margin_area: float | None = None,
    linear: bool = False,
    confidence: float | None = None,
) -> Comparison:
    """Compares two results, and gives a verdict on the second against the first.

    The limits of b - a are recovered from the two intervals (MOVER). The verdict is
    "superior" if the lower limit is above 0, and "non-inferior" if it is above -margin. Both also
    need the signal to be seen in b. It is "inferior" if the upper limit is below -margin, and
    otherwise "inconclusive".

    A method can raise d' while it erases some lesions. So a pass in d' must also hold in the ROC
    area, at the margin in area that corresponds to it, or else it has the status "assumes normal".

    Parameters
    ----------
    a, b : Evaluation or Search
        The reference's result and the tested method's. Searches are compared in their area.
    paired : bool
        Whether image i of one set has the same noise as image i of the other.
    margin : float, optional
        The loss of d' that still counts as non-inferior. The default is none.
    margin_area : float, optional
        The same in ROC area, in which the sets are then compared.
    linear : bool
        States that both methods are linear. Inserted signals get no verdict without it.
    confidence : float, optional
        The confidence of the interval. The default is that of the two results.

    Returns
    -------
    Comparison
        The `difference`, its limits `low` and `high`, and the `verdict`.

    Examples
    --------
    >>> import dprime as dp
    >>> images, disk = dp.noise.white(200, 16, seed=1), dp.signals.disk(16, 4)
    >>> a, b = (dp.evaluate(dp.NPW(), absent=sd * images, signal=disk) for sd in (2, 1))
    >>> dp.compare(a, b, paired=True, linear=True).verdict
    'superior'
    """
    if type(a) is not type(b) or not isinstance(a, Evaluation | Search):
        raise InputTypeError("compare takes two results of evaluate, or two of search")
    if isinstance(a, Search) and isinstance(b, Search):
        _require_one_task(a, b)
        if margin_area is None:
            margin, margin_area = None, margin or 0
    if a.region_mean != b.region_mean:
        raise InputError(
            f"the region's mean is {a.region_mean} in a and {b.region_mean} in b; evaluate both "
            "with the same region_mean"
        )
    if confidence is None and a.confidence != b.confidence:
        raise InputError(f"a has confidence {a.confidence} and b {b.confidence}; give confidence=")
    level = a.confidence if confidence is None else check.fraction("confidence", confidence)
    if margin_area is None:
        allowed = 0.0 if margin is None else check.number("margin", margin, least=0)
        return _compared(a, b, "d_prime", allowed, level, paired, linear=linear)
    if margin is not None:
        raise InputError("give either margin or margin_area")
    allowed = check.number("margin_area", margin_area, least=0, most=1 / 2)
    return _compared(a, b, "area", allowed, level, paired, linear=linear)


def _require_one_task(a: Search, b: Search) -> None:
    """A larger area is harder to search. It is counted in radii, since pixels can differ."""
    areas = sorted(each.searched / each.radius**2 for each in (a, b))
    if a.endpoint != b.endpoint or areas[1] > _SAME_AREA * areas[0]:
        raise InputError(
            f"one is an {a.endpoint.upper()} area over {a.searched:,} places with radius "
            f"{a.radius:.3g}, and the other an {b.endpoint.upper()} area over {b.searched:,} with "
            f"{b.radius:.3g}; give both the same endpoint, searched area and radius"
        )


def _compared(
    a: Performance,
    b: Performance,
    measure: Measure,
    margin: float,
    level: float,
    paired: bool,
    *,
    linear: bool,
) -> Comparison:
    correlation = correlation_of(a, b) if paired else 0.0
    limits = in_area = math.nan, math.nan, math.nan
    outcome: Verdict = "withheld"
    status = why_not_comparable([a, b], linear=linear) or ("inverted" if _opposed(a, b) else "ok")
    if status in ("ok", "inserted"):
        limits = in_area = _area_difference(a, b, level, correlation, paired=paired)
        if measure == "d_prime":
            limits = recover_limits(a.limits(measure, level), b.limits(measure, level), correlation)
    if status == "ok":
        outcome = verdict(*limits[1:], margin)
        if not b.detected and outcome != "inferior":
            outcome, status = "inconclusive", "not seen" if a.detected else "seen in neither set"
    if outcome in _PASSES and measure == "d_prime":
        outcome, status = _confirmed(
            outcome, in_area, margin, *cast("tuple[Evaluation, Evaluation]", (a, b))
        )
    return Comparison(
        *limits, outcome, status, in_area, measure, margin, level, paired, correlation, a, b
    )


def _confirmed(
    passed: Verdict, in_area: Limits, margin: float, a: Evaluation, b: Evaluation
) -> tuple[Verdict, str]:
    """The verdict and the status of a pass in d', once the area has been heard."""
    by_area = verdict(*in_area[1:], margin_in_area(a, margin))
    if by_area in ("superior", passed):
        return passed, "ok"
    if a.normal and b.normal:
        return passed, ASSUMES_NORMAL
    return by_area if by_area in _PASSES else "inconclusive", "not normal"


def margin_in_area(reference: Evaluation, margin: float) -> float:
    return reference.binormal_area - binormal_area(reference.d_prime - margin)


def area_variance(a: Evaluation, b: Evaluation, *, paired: bool) -> float:
    """Of the difference in area."""
    return difference_variance(a.ranked, b.ranked, [a.dependence, b.dependence] if paired else [])


def _area_difference(
    a: Performance, b: Performance, level: float, correlation: float, *, paired: bool
) -> Limits:
    if isinstance(a, Search) or isinstance(b, Search):
        return recover_limits(a.limits("area", level), b.limits("area", level), correlation)
    images, difference = min(a.ranked.images, b.ranked.images), b.area - a.area
    reach = difference_reach(area_variance(a, b, paired=paired), images, level)
    return difference, difference - reach, difference + reach


def why_not_comparable(evaluations: Sequence[Performance], *, linear: bool) -> str | None:
    """The first status that bars a claim about these evaluations."""
    for each in evaluations:
        # Hotelling's d' does not need the sign, as long as the sets agree on it.
        signless = each.status == "dark target" and each.fitted is not None
        if each.status not in ("ok", "not normal", "not seen") and not signless:
            return each.status
    # A denoiser that erases real lesions never meets an inserted one.
    return "inserted" if not linear and any(each.inserted for each in evaluations) else None


def _opposed(a: Performance, b: Performance) -> bool:
    """Whether each set's template responds the wrong way to the other's signal."""
    if (a.status == "dark target") != (b.status == "dark target") and min(a.low, b.low) > 0:
        return True
    if a.fitted is None or b.fitted is None or a.fitted.shape != b.fitted.shape:
        return False
    responses = correlate([a.fitted[0], b.fitted[0]], [a.fitted[1], b.fitted[1]])
    return min(a.low, b.low) > 0 and bool(responses[0, 1] + responses[1, 0] < 0)


def overall_verdict(comparisons: Sequence[Comparison]) -> Verdict:
    """Gives one verdict from the comparisons at several targets.

    Parameters
    ----------
    comparisons : sequence of Comparison
        One comparison for each target.

    Returns
    -------
    str
        It is "superior" or "non-inferior" if every comparison is at least that, and "inferior" if
        one is after Bonferroni's correction. Otherwise it is "withheld" if one is, or else
        "inconclusive". A pass rests on normal responses if a comparison's status says so.

    Examples
    --------
    >>> import dprime as dp
    >>> images, disk = dp.noise.white(200, 16, seed=1), dp.signals.disk(16, 4)
    >>> a, b = (dp.evaluate(dp.NPW(), absent=sd * images, signal=disk) for sd in (2, 1))
    >>> dp.overall_verdict([dp.compare(a, b, linear=True), dp.compare(b, a, linear=True)])
    'inferior'
    """
    if not comparisons:
        raise InputError("comparisons is empty")
    verdicts = {each.verdict for each in comparisons}
    if verdicts <= set(_PASSES):
        return "superior" if verdicts == {"superior"} else "non-inferior"
    inferior = any(each.among(len(comparisons)).verdict == "inferior" for each in comparisons)
    return "inferior" if inferior else "withheld" if "withheld" in verdicts else "inconclusive"


def overall_status(comparisons: Sequence[Comparison], overall: Verdict) -> str:
    """The status that qualifies the `overall` verdict."""
    for each in comparisons:
        if each.verdict == overall and each.status != "ok":
            return each.status
        # A target may be superior only if normal, and yet be non-inferior in any case.
        if overall == "non-inferior" and each.status == ASSUMES_NORMAL:
            margin = margin_in_area(cast("Evaluation", each.first), each.margin)
            if verdict(*each.in_area[1:], margin) not in _PASSES:
                return each.status
    return "ok"


def recover_limits(a: Limits, b: Limits, correlation: float) -> Limits:
    """The difference b - a and its limits."""

    def reach(x: float, y: float) -> float:
        return math.sqrt(max(0.0, x * x + y * y - 2 * correlation * x * y))

    (first, first_low, first_high), (second, second_low, second_high) = a, b
    difference = second - first
    return (
        difference,
        difference - reach(second - second_low, first_high - first),
        difference + reach(second_high - second, first - first_low),
    )


def can_pair(a: Performance, b: Performance) -> bool:
    return a.sizes == b.sizes and len(a.influence[0]) == len(b.influence[0])


def correlation_of(a: Performance, b: Performance, *, in_area: bool = False) -> float:
    """That of the two estimates, or of two evaluations' areas."""
    if a.sizes != b.sizes:
        raise InputError(
            f"paired sets need the same images, but one has {a.sizes} (absent, present) and the "
            f"other {b.sizes}; compare them unpaired"
        )
    # Pairing cancels the shared noise. What is left can be far more dependent than either set.
    parts = [cast("Evaluation", e).ranked.influence if in_area else e.influence for e in (a, b)]
    left = [second - first for first, second in zip(*parts, strict=True)]
    correlations = []
    for dependence in (a.dependence, b.dependence):
        first, second = map(dependence.allowed, parts)
        needed = dependence.allowed(left) * dependence.excess(left)
        root = 2 * math.sqrt(first * second)
        correlations.append((first + second - needed) / root if root else 0.0)
    return float(np.clip(min(correlations), -1, 1))
