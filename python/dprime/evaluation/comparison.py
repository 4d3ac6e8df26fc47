"""The difference between two evaluations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from dprime import _arguments as check
from dprime.errors import InputError, InputTypeError
from dprime.evaluation.evaluation import Evaluation
from dprime.evaluation.pivots import Pivot
from dprime.verdicts import Verdict, verdict


@dataclass(frozen=True, eq=False)
class Comparison:
    """The second d' less the first. `correlation` is that of the two estimates, if paired."""

    difference: float
    low: float
    high: float
    verdict: Verdict
    margin: float
    confidence: float
    paired: bool
    correlation: float
    first: Evaluation = field(repr=False)
    second: Evaluation = field(repr=False)

    def among(self, count: int) -> "Comparison":
        """The same comparison, with Bonferroni's correction for being one of `count`."""
        level = 1 - (1 - self.confidence) / count
        return compare(
            self.first, self.second, paired=self.paired, margin=self.margin, confidence=level
        )


def compare(
    a: Evaluation,
    b: Evaluation,
    *,
    paired: bool = False,
    margin: float | None = None,
    confidence: float | None = None,
) -> Comparison:
    """b - a, with limits recovered from the two exact intervals (MOVER).

    `paired` says that image i of one set has the same noise as image i of the other. `margin` is
    the loss of d' that still counts as non-inferior, and defaults to none. The verdict is
    "superior" if low > 0, else "non-inferior" if low > -margin, else "inferior" if high < -margin,
    else "inconclusive".
    """
    if not (isinstance(a, Evaluation) and isinstance(b, Evaluation)):
        raise InputTypeError("compare takes two results of evaluate")
    allowed = 0.0 if margin is None else check.number("margin", margin, least=0)
    if confidence is None and a.confidence != b.confidence:
        raise InputError(f"a has confidence {a.confidence} and b {b.confidence}; give confidence=")
    level = a.confidence if confidence is None else check.fraction("confidence", confidence)
    correlation = _correlation(a, b) if paired else 0.0
    difference, low, high = recover_limits(a.pivot, b.pivot, correlation, level)
    found = verdict(low, high, allowed)
    return Comparison(difference, low, high, found, allowed, level, paired, correlation, a, b)


def overall_verdict(comparisons: Sequence[Comparison]) -> Verdict:
    """Non-inferior if every comparison is; inferior if one is after Bonferroni's correction."""
    if not comparisons:
        raise InputError("comparisons is empty")
    verdicts = {each.verdict for each in comparisons}
    if verdicts <= {"superior", "non-inferior"}:
        return "superior" if verdicts == {"superior"} else "non-inferior"
    inferior = any(each.among(len(comparisons)).verdict == "inferior" for each in comparisons)
    return "inferior" if inferior else "inconclusive"


def recover_limits(
    a: Pivot, b: Pivot, correlation: float, confidence: float
) -> tuple[float, float, float]:
    """The difference b - a and its limits."""

    def reach(x: float, y: float) -> float:
        return math.sqrt(max(0.0, x * x + y * y - 2 * correlation * x * y))

    first, (first_low, first_high) = a.limit(0.5), a.interval(confidence)
    second, (second_low, second_high) = b.limit(0.5), b.interval(confidence)
    difference = second - first
    return (
        difference,
        difference - reach(second - second_low, first_high - first),
        difference + reach(second_high - second, first - first_low),
    )


def _correlation(a: Evaluation, b: Evaluation) -> float:
    if a.sizes != b.sizes:
        raise InputError(
            f"paired sets need the same images, but one has {a.sizes} (absent, present) and the "
            f"other {b.sizes}; compare them unpaired"
        )
    norm = math.sqrt(float((a.influence**2).sum() * (b.influence**2).sum()))
    return min(1.0, float((a.influence * b.influence).sum()) / norm) if norm else 0.0
