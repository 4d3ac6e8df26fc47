"""The best of a method's strengths, and its gain without the bias of having been chosen."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dprime._statistics.student import StandardError
from dprime._support.arguments import Floats
from dprime.evaluation.area import Limits
from dprime.evaluation.comparison import Performance, among
from dprime.evaluation.evaluation import Evaluation

_ROUNDING = 1e-7


class BestStrength(NamedTuple):
    """Places in the list of strengths. No strength is shown to beat one that is `as_good`."""

    best: int
    as_good: list[int]
    value: float
    gain: Limits


def best_strength(
    reference: Sequence[Performance], strengths: Sequence[Sequence[Performance]], tried: int
) -> BestStrength:
    """Each set has a result for each target, and they are averaged. `tried` counts any left out."""
    base, confidence = _pseudovalues(reference), reference[0].confidence
    values = np.array([_pseudovalues(each) for each in strengths])
    best = int(values.mean(axis=1).argmax())

    level = among(confidence, max(1, len(values) - 1))
    as_good = [
        index
        for index, own in enumerate(values)
        if all(
            np.mean(other - own) - StandardError.of_mean(other - own).reach(level) < _ROUNDING
            for other in values
        )
    ]
    # Each scan is scored at the strength that the other scans choose.
    chosen = (values.sum(axis=1, keepdims=True) - values).argmax(axis=0)
    gain = float(values[chosen, np.arange(len(chosen))].mean() - base.mean())
    if len(base) == len(chosen):
        error = StandardError.of_mean(values[best] - base)
    else:
        error = StandardError.of_mean(values[best]).joined(StandardError.of_mean(base))
    low, high = error.about(float(values[best].mean() - base.mean()), among(confidence, tried))
    # With few scans that can stray beyond these limits, which hold for whichever strength wins.
    gain = min(max(gain, low), high)
    return BestStrength(best, as_good, float(base.mean()) + gain, (gain, low, high))


def _pseudovalues(results: Sequence[Performance]) -> Floats:
    """One for each scan. Their mean is the estimate, and their scatter gives its error."""
    count = len(results[0].influence[0])
    return np.asarray(
        np.mean(
            [
                (each.d_prime if isinstance(each, Evaluation) else each.area)
                + each.influence[0] * math.sqrt(count * (count - 1))
                for each in results
            ],
            axis=0,
        )
    )
