"""The amplitude at which a search reaches the area that a criterion d' has at a known place."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dprime._statistics import normal
from dprime.evaluation.area import binormal_area
from dprime.evaluation.searching.measure import search_task
from dprime.evaluation.searching.result import Search
from dprime.evaluation.searching.task import SearchTask
from dprime.evaluation.threshold import ModelThreshold
from dprime.observers import Observer

_STEP = math.log(1.25)  # over which the area is nearly straight on the normal scale
_MOST_STEPS = 40
_NEAR_AN_END = 1e-4


def search_threshold(
    observer: Observer, task: SearchTask, criterion: float, confidence: float, guess: float
) -> ModelThreshold:
    """The task's signal has unit amplitude. The same fields and places serve every amplitude."""
    wanted, unit = binormal_area(criterion), np.asarray(task.target.signal)

    @functools.cache
    def at(step: int) -> Search:
        target = replace(task.target, signal=guess * math.exp(step * _STEP) * unit)
        return search_task(observer, task.with_target(target), confidence)

    def crossing(value: Callable[[Search], float]) -> float:
        rising = value(at(0)) < wanted
        for before, step in itertools.pairwise(
            range(0, *(_MOST_STEPS, 1) if rising else (-_MOST_STEPS, -1))
        ):
            if (value(at(step)) < wanted) != rising:
                first, second, goal = map(
                    _normal_score, (value(at(before)), value(at(step)), wanted)
                )
                return before + (step - before) * (goal - first) / (second - first)
            if rising and at(step).area == 1:  # so few images can show no more
                break
        return math.inf if rising else -math.inf

    steps = [crossing(get) for get in (lambda s: s.area, lambda s: s.high, lambda s: s.low)]
    threshold, low, high = (guess * math.exp(step * _STEP) for step in steps)
    if not all(map(math.isfinite, steps)):
        return ModelThreshold(threshold, low, high)
    found = at(round(steps[0]))
    (parts,), error = (
        found.influence,
        (steps[2] - steps[1]) * _STEP / 2 / normal.two_sided(confidence),
    )
    return ModelThreshold(
        threshold, low, high, -len(parts) * parts * error / (found.se or math.inf)
    )


def _normal_score(area: float) -> float:
    return normal.quantile(min(max(area, _NEAR_AN_END), 1 - _NEAR_AN_END))
