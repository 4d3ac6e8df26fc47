"""The amplitude at which an observer reaches a given d'."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

from scipy.optimize import brentq

from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.evaluation.estimate import Estimate, estimate
from dprime.evaluation.evaluation import Evaluation
from dprime.evaluation.pivots import Pivot
from dprime.evaluation.respond import Reading, respond
from dprime.evaluation.task import Task
from dprime.observers.base import Combination, Observer
from dprime.observers.responding import with_channel_noise

_FARTHEST = math.log(1e6)  # from the first guess
_TOLERANCE = 1e-3  # of the log threshold


@dataclass(frozen=True, eq=False)
class ModelThreshold:
    """It is infinite if no amplitude reaches the criterion.

    `influence` is that of each field on the log threshold, so that its error is their mean's.
    `optimism` is the threshold over that of a model that is tested where it was trained.
    """

    threshold: float
    low: float
    high: float
    influence: Floats | None = None
    optimism: float = 1.0

    @classmethod
    def exact(cls, unit_d_prime: float, criterion: float) -> "ModelThreshold":
        threshold = _scaled(unit_d_prime, criterion)
        return cls(threshold, threshold, threshold)

    @classmethod
    def of_task(
        cls,
        observer: Observer,
        task: Task,
        criterion: float,
        confidence: float,
        seed: int,
        *,
        known_normal: bool = False,
    ) -> "ModelThreshold":
        """For a linear observer, and a signal of unit amplitude."""
        reading = respond(observer, task, seed)
        dependence = task.cases.dependence.measure(reading.responses)
        unit = estimate(reading, dependence, known_normal=known_normal)
        return cls._linear(unit, criterion, confidence)

    @classmethod
    def of_evaluation(
        cls, found: Evaluation, amplitude: float, criterion: float
    ) -> "ModelThreshold":
        """The same from an evaluation at any amplitude, which has checked the images."""
        return cls._linear(found, criterion * amplitude, found.confidence)

    @classmethod
    def of_responses(
        cls,
        absent: Floats,
        signal: Floats,
        combination: Combination,
        criterion: float,
        confidence: float,
        seed: int,
        *,
        known_normal: bool,
    ) -> "ModelThreshold":
        """The same from its responses to independent fields, and to the signal."""
        both = with_channel_noise((absent, absent + signal), combination, seed, inserted=True)
        unit = estimate(Reading(both, combination), Dependence.none(1), known_normal=known_normal)
        return cls._linear(unit, criterion, confidence)

    @classmethod
    def _linear(
        cls, unit: Estimate | Evaluation, criterion: float, confidence: float
    ) -> "ModelThreshold":
        """From the estimate at unit amplitude, for a d' that is in proportion to it."""
        assert isinstance(unit.pivot, Pivot)
        pivot, (low, high) = unit.pivot, unit.pivot.interval(confidence)
        influence = -len(unit.influence[0]) * unit.influence[0] / (pivot.estimate or math.nan)
        threshold, least, most = (_scaled(d, criterion) for d in (pivot.d_prime, high, low))
        return cls(threshold, least, most, influence, threshold * pivot.estimate / criterion)

    @classmethod
    def searched(
        cls, evaluate_at: Callable[[float], Evaluation], criterion: float, guess: float
    ) -> "ModelThreshold":
        """Finds where d' and each of its limits reach the criterion, on the same fields."""
        at = functools.cache(lambda step: evaluate_at(guess * math.exp(step)))

        def crossing(value: Callable[[Evaluation], float]) -> float:
            rising, step = value(at(0)) < criterion, 0
            while (value(at(step)) < criterion) == rising:
                if abs(step := step + (1 if rising else -1)) > _FARTHEST:
                    return math.copysign(math.inf, step)
            before = step - (1 if rising else -1)
            return float(brentq(lambda x: value(at(x)) - criterion, before, step, xtol=_TOLERANCE))

        steps = [crossing(operator.attrgetter(key)) for key in ("d_prime", "high", "low")]
        threshold, low, high = (guess * math.exp(step) for step in steps)
        if not all(map(math.isfinite, steps)):
            return cls(threshold, low, high)
        found = at(steps[0])
        per_d_prime = (steps[2] - steps[1]) / (found.high - found.low) * math.sqrt(found.inflation)
        return cls(
            threshold, low, high, -len(found.influence[0]) * found.influence[0] * per_d_prime
        )


def _scaled(unit_d_prime: float, criterion: float) -> float:
    return math.inf if unit_d_prime <= 0 else criterion / unit_d_prime
