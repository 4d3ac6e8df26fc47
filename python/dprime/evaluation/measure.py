"""d' with its interval, from images."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprime._statistics import normal
from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime._support.machine import default_threads, thread_count
from dprime.cases import Cases
from dprime.cases.dependence import Dependence
from dprime.display import Display
from dprime.errors import NoVarianceError
from dprime.evaluation import premises
from dprime.evaluation.estimate import Estimate, estimate
from dprime.evaluation.evaluation import Evaluation, Status, area_of
from dprime.evaluation.pivots import Pivot
from dprime.evaluation.reading import Reading, read, with_decision_noise
from dprime.evaluation.task import Task, plain_target
from dprime.observers import Observer
from dprime.observers.level import RegionMean, without_mean
from dprime.observers.own import as_observer
from dprime.pixels.stacks import correlate
from dprime.roc import delong

# In standard errors: a sign this clear is believed, and a detection needs less to be doubted.
_CLEARLY_AGAINST, _AGAINST = -3.3, -2.3


def evaluate(
    observer: Any,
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
    """Measures an observer's d' on images, with an interval that is exact for normal responses.

    Images that share noise are found and allowed for, in any order. Images that cannot give a sound
    d' raise `PremiseError`, which names them.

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
    cases = task.cases
    cases.require_sound()
    reading, dependence, scores = read(observer, task, seed)
    responses, combination = reading.responses, reading.combination
    found = estimate(responses, combination, dependence, reading.added_error, reading.spare)
    likeness = _checked_before_display(observer, task, reading, found, dependence)

    pivot, sizes = found.pivot, [len(regions) for regions in cases.classes]
    scores = with_decision_noise(scores, pivot.factor, seed)
    d_prime, (low, high) = pivot.limit(0.5), pivot.interval(confidence)
    inflation = max(pivot.scale, dependence.scale(sizes)) / sum(1 / size for size in sizes)
    widened = normal.widened(confidence, inflation)
    ranked = delong(present=scores[1], absent=scores[0], confidence=widened)
    agrees = (
        area_of(low) <= ranked.area <= area_of(high)
        or ranked.low <= area_of(d_prime) <= ranked.high
    )

    # Only an observer that takes its direction from the images can be misled by them.
    chooses = combination.fitted or observer.learns(task.target)
    polarity = likeness.polarity() if likeness and chooses else math.nan
    status = _status(observer, task, pivot, polarity, detected=low > 0)
    if low > 0 and likeness and chooses and likeness.is_foreign():
        status = "unlike the signal"
    if status in ("inverted", "unlike the signal") and d_prime >= 0:
        d_prime = low = high = math.nan
    elif status == "lower bound":
        high = math.inf
    areas = area_of(d_prime), area_of(low), area_of(high)
    # Fitted weights lose area to their training, which is no sign of a wrong distribution.
    if status == "ok" and not agrees and not combination.fitted:
        status, areas = "not normal", (ranked.area, ranked.low, ranked.high)
    return Evaluation(
        d_prime=d_prime,
        low=low,
        high=high,
        status=status,
        confidence=confidence,
        region_mean="ignored" if task.ignores_mean(observer) else "seen",
        area=areas[0],
        area_interval=areas[1:],
        empirical_area=ranked.area,
        agrees=agrees,
        correlation=dependence.correlation,
        effective_absent=len(scores[0]) / dependence.of_mean[0],
        effective_present=len(scores[1]) / dependence.of_mean[-1],
        inserted=cases.inserted,
        places=found.places,
        absent_scores=scores[0],
        present_scores=scores[1],
        influence=found.influence,
        groups=dependence.groups,
        pivot=pivot,
        polarity=polarity,
        fitted=_fitted(reading, found),
    )


def _checked_before_display(
    observer: Observer, task: Task, reading: Reading, found: Estimate, dependence: Dependence
) -> premises.Likeness | None:
    """A display may clip or invert. An observer that is not linear has the signal to stand in."""
    cases, signal, bank, responses = task.cases, task.target.signal, reading.bank, reading.responses
    if bank is None:
        if signal is None or not np.ptp(signal):
            return None
        bank = signal[None]
        bank = without_mean(bank, cases.inside) if task.ignores_mean(observer) else bank
    if reading.bank is None or task.display is not None:
        responses = Task(cases, task.target).seen(functools.partial(correlate, templates=bank))
        try:
            found = estimate(responses, Observer().combination(len(bank)), dependence)
        except NoVarianceError:
            return None
    premises.refuse_dominant_images(cases, responses)
    if cases.inserted:
        return None
    premises.require_signal_throughout(cases, found)
    return None if signal is None else premises.Likeness(responses, bank, signal, found.pivot)


def _status(
    observer: Observer, task: Task, pivot: Pivot, polarity: float, *, detected: bool
) -> Status:
    if observer.gives_lower_bound(task.target):
        return "lower bound"
    negative = pivot.estimate < 0 and pivot.limit(normal.cdf(-_CLEARLY_AGAINST)) < 0
    if negative or polarity < (_AGAINST if detected else _CLEARLY_AGAINST):
        return "dark target" if task.target.assumed_bright else "inverted"
    return "ok"


def _fitted(reading: Reading, found: Estimate) -> Floats | None:
    if reading.bank is None or not reading.combination.fitted:
        return None
    absent, present = reading.responses
    mixes = np.array([found.weights, present.mean(axis=0) - absent.mean(axis=0)])
    return np.asarray(np.einsum("ti,i...->t...", mixes, reading.bank))
