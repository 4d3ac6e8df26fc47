"""d' with its interval, from images."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime._support.machine import default_threads, thread_count
from dprime.cases import Cases
from dprime.display import Display
from dprime.evaluation.area import Area, binormal_area
from dprime.evaluation.estimate import estimate
from dprime.evaluation.evaluation import Evaluation, area_limits
from dprime.evaluation.judge import judge
from dprime.evaluation.respond import Reading, held_out_scores, respond, with_decision_noise
from dprime.evaluation.task import Task, plain_target
from dprime.observers import Observer
from dprime.observers.level import RegionMean
from dprime.observers.own import ObserverLike, as_observer


def evaluate(
    observer: ObserverLike,
    *,
    absent: ArrayLike,
    present: ArrayLike | None = None,
    signal: ArrayLike | None = None,
    display: Display | None = None,
    groups: Any = None,
    region_mean: RegionMean | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
) -> Evaluation:
    """Measures an observer's d' on images, and its ROC area, each with an interval.

    The interval of d' is exact for normal responses, and is widened for others. Images that share
    noise are found and allowed for, in any order. Images that cannot give a sound d' raise
    `PremiseError`, which names them.

    Parameters
    ----------
    observer : Observer, array, function or estimator
        An observer of dprime's, a template, a function from regions to scores, or an object with
        `fit` and `decision_function`.
    absent : array_like, shape (images, rows, columns)
        Regions without the signal. Volumes have the shape (cases, slices, rows, columns).
    present : array_like, shape (images, rows, columns), optional
        Regions with the signal. Without them, `signal` is inserted into the absent ones.
    signal : array_like, shape (rows, columns), optional
        The expected signal in pixel values. It shapes a template and gives the expected sign.
        Without it a template is learnt from the images, which gives only a lower bound.
    display : Display, optional
        A window, or any object with a method `apply`, through which the observer looks.
    groups : sequence or dict, optional
        Labels of images that share noise, as one sequence that serves both classes or as {"absent":
        labels, "present": labels}. Dependence is found without them too.
    region_mean : {"ignored", "seen"}, optional
        Whether the observer sees each region's mean. It is ignored by default if there are present
        images, since real scans drift in level.
    confidence : float
        The confidence of the intervals, between 0 and 1.
    seed : int
        The seed of the observer's internal noise.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    Evaluation
        The `d_prime`, its limits `low` and `high`, and a `status`.

    Examples
    --------
    >>> import dprime as dp
    >>> images, disk = dp.noise.white(400, 16, seed=1), dp.signals.disk(16, 4, amplitude=0.5)
    >>> found = dp.evaluate(dp.NPW(), absent=images[:200], present=images[200:] + disk, signal=disk)
    >>> print(f"{found.d_prime:.1f}, from {found.low:.1f} to {found.high:.1f}")
    1.6, from 1.4 to 1.9
    """
    check.fraction("confidence", confidence)
    with default_threads(thread_count(threads)):
        cases = Cases.from_arrays(absent, present, groups)
        task = Task(cases, plain_target(cases, signal), display, region_mean)
        return evaluate_task(as_observer(observer), task, confidence, check.seed_value(seed))


def evaluate_task(observer: Observer, task: Task, confidence: float, seed: int) -> Evaluation:
    """Respond, dependence, estimate and judge. Only the first, with its survey, sees the pixels."""
    cases = task.cases
    reading = respond(observer, task, seed, checked=True)
    dependence = cases.dependence.measure(reading.responses)
    found = estimate(reading, dependence)
    pivot = found.pivot
    fitted, held_out = (
        with_decision_noise(scores, pivot.factor, seed)
        for scores in (found.scores, held_out_scores(reading, cases, dependence))
    )
    ranked = Area.of(fitted, held_out, dependence, reading.added_error)
    d_prime, (low, high), areas = (
        pivot.d_prime,
        pivot.interval(confidence),
        area_limits(ranked, pivot, confidence),
    )
    judged = judge(observer, task, reading, found, dependence, detected=low > 0)

    # A negative d' shows for itself that the classes differ against the signal.
    if judged.status == "unlike the signal" or (judged.status == "inverted" and d_prime >= 0):
        d_prime, low, high = areas = math.nan, math.nan, math.nan
    elif judged.status == "lower bound":
        high, areas = math.inf, (areas[0], areas[1], 1.0)
    return Evaluation(
        d_prime=d_prime,
        low=low,
        high=high,
        status=judged.status,
        normal=found.normal,
        confidence=confidence,
        region_mean="ignored" if task.ignores_mean(observer) else "seen",
        area=areas[0],
        area_interval=areas[1:],
        binormal_area=binormal_area(d_prime),
        empirical_area=ranked.held_out,
        correlation=dependence.correlation,
        effective_absent=len(fitted[0]) / dependence.of_mean[0],
        effective_present=len(fitted[1]) / dependence.of_mean[-1],
        inserted=cases.inserted,
        places=found.places,
        absent_scores=held_out[0],
        present_scores=held_out[1],
        influence=found.influence,
        dependence=dependence,
        pivot=pivot,
        inflation=found.inflation,
        ranked=ranked,
        polarity=judged.polarity,
        premises=judged.premises,
        fitted=_fitted(reading, found.weights),
    )


def _fitted(reading: Reading, weights: Floats) -> Floats | None:
    if reading.bank is None or not reading.combination.fitted:
        return None
    absent, present = reading.responses
    mixes = np.array([weights, present.mean(axis=0) - absent.mean(axis=0)])
    lengths = np.linalg.norm(mixes, axis=1, keepdims=True)
    return np.asarray(
        np.einsum("ti,i...->t...", mixes / np.where(lengths, lengths, 1), reading.bank)
    )
