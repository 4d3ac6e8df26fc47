"""Dose reduction at equal detectability."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from dprime import _arguments as check
from dprime import _normal
from dprime._arguments import Floats
from dprime.errors import InputError
from dprime.evaluation.evaluation import Evaluation

_EXPONENTS = np.linspace(0.05, 1.5, 59)
_LOG_RATIOS = np.linspace(-math.log(100), math.log(100), 41)


@dataclass(frozen=True)
class DoseReduction:
    """The share of `dose` that the test method saves; negative if it needs more.

    `status` is "ok"; "extrapolated", if the equal dose lies outside the test's series; "unbounded",
    if the data allow any saving (`high` is 1) or any loss (`low` is -inf); or "undetermined", if
    there is no estimate either.
    """

    reduction: float
    low: float
    high: float
    dose: float
    status: str


def dose_reduction(
    reference: Mapping[float, Evaluation],
    test: Mapping[float, Evaluation],
    *,
    dose: float | None = None,
    confidence: float = 0.95,
) -> DoseReduction:
    """How much less dose gives `test` the d' that `reference` has at `dose` (its highest).

    Each series maps doses to evaluations, and is fitted by its own power law of dose, with an
    exponent from 0.05 to 1.5. The interval profiles the weighted sum of squares. It takes the sets
    as independent, which is cautious for paired ones.
    """
    if len(test) < 2 or not reference:
        raise InputError("a dose reduction needs the test method at two or more doses")
    at = max(reference) if dose is None else check.positive("dose", dose)
    if len(reference) == 1 and at not in reference:
        raise InputError(f"dose is {at}, but the reference has only dose {max(reference)}")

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
    floor = explained(best) - _normal.two_sided(confidence) ** 2
    allowed = np.append(_LOG_RATIOS[coarse >= floor], best)

    def limit(inside: float, beyond: Floats, otherwise: float) -> float:
        if not len(beyond):
            return otherwise
        return 1 - math.exp(
            brentq(lambda each: explained(each) - floor, inside, beyond[0], xtol=1e-6)
        )

    high = limit(allowed.min(), _LOG_RATIOS[allowed.min() > _LOG_RATIOS][::-1], 1.0)
    low = limit(allowed.max(), _LOG_RATIOS[allowed.max() < _LOG_RATIOS], -math.inf)
    if top in (0, last):
        return DoseReduction(math.nan, low, high, at, "undetermined")
    ratio = math.exp(best)
    status = "ok" if min(test) <= ratio * at <= max(test) else "extrapolated"
    if high == 1 or low == -math.inf:
        status = "unbounded"
    return DoseReduction(1 - ratio, low, high, at, status)


def _sums(series: Mapping[float, Evaluation], at: float) -> tuple[Floats, Floats]:
    """For each exponent, the weighted sums of d' x curve and of curve²."""
    doses = np.array([check.positive("each dose", dose) for dose in series])
    curves = (doses / at) ** _EXPONENTS[:, None]
    found = np.array([each.d_prime for each in series.values()])
    weights = np.array([each.pivot.standard_error(each.d_prime) ** -2 for each in series.values()])
    return curves @ (weights * found), curves**2 @ weights
