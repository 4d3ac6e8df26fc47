"""One observer behind many displays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from dprime._support.arguments import Floats
from dprime._support.machine import default_threads, thread_count
from dprime.cases import Cases
from dprime.display import Transform, correlate_displayed
from dprime.errors import InputError, NoVarianceError
from dprime.evaluation.estimate import estimate
from dprime.evaluation.respond import held_out_scores, respond, with_decision_noise
from dprime.evaluation.task import Task, plain_target
from dprime.observers import Observer, Target
from dprime.observers.level import RegionMean
from dprime.observers.linear import checked_templates
from dprime.observers.own import ObserverLike, as_observer
from dprime.pixels.stacks import correlate, without_mean


def sweep_displays(
    observer: ObserverLike,
    displays: Sequence[Transform],
    *,
    absent: ArrayLike,
    present: ArrayLike | None = None,
    signal: ArrayLike | None = None,
    region_mean: RegionMean | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> tuple[Floats, Floats]:
    """Scores the same images behind each of many displays.

    Parameters
    ----------
    observer : Observer, array, function or estimator
        An observer of dprime's, a template, a function from regions to scores, or an object with
        `fit` and `decision_function`.
    displays : sequence of Transform
        The displays, such as windows at several levels.
    absent : array_like, shape (images, rows, columns)
        Regions without the signal.
    present : array_like, shape (images, rows, columns), optional
        Regions with the signal. Without them, `signal` is inserted into the absent ones.
    signal : array_like, shape (rows, columns), optional
        The expected signal in pixel values.
    region_mean : {"ignored", "seen"}, optional
        Whether the observer sees each region's mean. It is ignored by default if there are present
        images, since real scans drift in level.
    seed : int
        The seed of the observer's internal noise.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    present, absent : ndarray, shape (1 + displays, images)
        The scores of each class. Row 0 has no display. A display that hides the signal scores every
        image zero.

    Examples
    --------
    >>> import dprime as dp
    >>> images, disk = 10 * dp.noise.white(200, 16, seed=1), dp.signals.disk(16, 4, amplitude=6)
    >>> windows = [dp.Window(0, 40), dp.Window(500, 40)]
    >>> present, absent = dp.sweep_displays(dp.NPW(), windows, absent=images, signal=disk)
    >>> dp.roc.area(present=present, absent=absent).round(1).tolist()
    [0.9, 0.9, 0.5]
    """
    cases = Cases.from_arrays(absent, present)
    cases.require_sound()
    task = Task(cases, plain_target(cases, signal), None, region_mean)
    if not displays:
        raise InputError("displays is empty; give at least one")
    with default_threads(thread_count(threads)):
        return sweep(as_observer(observer), task, displays, seed)


def sweep(
    observer: Observer,
    task: Task,
    displays: Sequence[Transform],
    seed: int,
    expected: Sequence[Target] = (),
) -> tuple[Floats, Floats]:
    """For a single fixed template, each image is read once for all the displays.

    `expected` has the target behind each display, if that is known already.
    """
    target = task.target
    if observer.linear and not (observer.internal_noise or observer.learns(target)):
        plain = checked_templates(observer, target)
        if not observer.combination(len(plain)).fitted:
            shown = expected or observer.expects(target, displays, task.cases.absent.pixels)
            templates = np.concatenate([checked_templates(observer, each) for each in shown])
            if task.ignores_mean(observer):
                plain, templates = (
                    without_mean(bank, task.cases.inside) for bank in (plain, templates)
                )
            without, with_signal = task.seen(
                lambda images: np.column_stack(
                    [correlate(images, plain), correlate_displayed(images, displays, templates)]
                )
            )
            return with_signal.T, without.T
    rows = [scores(observer, replace(task, display=each), seed) for each in (None, *displays)]
    return np.array([row[1] for row in rows]), np.array([row[0] for row in rows])


def scores(observer: Observer, task: Task, seed: int) -> Sequence[Floats]:
    """The (absent, present) scores, which are all zero if the display shows every image alike."""
    try:
        reading = respond(observer, task, seed)
        dependence = task.cases.dependence.measure(reading.responses)
        found = held_out_scores(reading, task.cases, dependence)
        if reading.combination.decision_noise is None:
            return found
        pivot = estimate(reading, dependence).pivot
    except NoVarianceError:
        return np.zeros(len(task.cases.absent)), np.zeros(len(task.cases.classes[-1]))
    return with_decision_noise(found, pivot.factor, seed)
