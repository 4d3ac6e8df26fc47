"""One observer behind many displays."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dprime._statistics.sums import mean_covariance
from dprime._support.arguments import Array, Floats
from dprime._support.machine import default_threads, thread_count
from dprime._support.seeds import Stream
from dprime.cases import Cases
from dprime.display import Transform, correlate_displayed
from dprime.display.monitors import as_seen
from dprime.errors import InputError, NoVarianceError
from dprime.evaluation.estimate import estimate
from dprime.evaluation.respond import held_out_scores, respond, with_decision_noise
from dprime.evaluation.task import Task, plain_target
from dprime.noise.white import normals
from dprime.observers import InternalNoise, Observer, Target
from dprime.observers.base import with_internal_noise
from dprime.observers.level import RegionMean
from dprime.observers.linear import checked_templates
from dprime.observers.own import ObserverLike, as_observer
from dprime.pixels.stacks import correlate, without_mean


class Scores(NamedTuple):
    """A row for each display. The variance of the `internal` noise is given, and none is drawn."""

    present: Floats
    absent: Floats
    internal: Floats

    @property
    def external(self) -> Floats:
        return _pooled_variance(self.present, self.absent)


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
    displays, noise = list(map(as_seen, displays)), observer.internal_noise
    if (found := _by_one_template(observer, task, displays, expected)) is None:
        rows = [scores(without_static(observer), task, seed)]
        rows += [scores(observer, replace(task, display=each), seed) for each in displays]
        return np.array([row[1] for row in rows]), np.array([row[0] for row in rows])
    present, absent, lengths = found
    if noise is None:
        return present, absent
    lengths[0] = 0  # static noise has no unit without a display
    sds = np.sqrt((noise.static * lengths) ** 2 + noise.induced * _pooled_variance(present, absent))
    absent, present = (
        own
        + np.outer(sds, normals(own.shape[1], seed=seed, stream=Stream.DECISION_NOISE, start=side))
        for side, own in enumerate((absent, present))
    )
    return present, absent


def without_static(observer: Observer) -> Observer:
    noise = observer.internal_noise
    return with_internal_noise(observer, replace(noise, static=0)) if noise else observer


def noiseless_scores(observer: Observer, task: Task, displays: Sequence[Any]) -> Scores:
    """Of a template of unit energy, behind each display. None stands for no display."""
    displays, noise = list(map(as_seen, displays)), observer.internal_noise or InternalNoise()
    compiled = all(isinstance(each, Transform) for each in displays)
    if compiled and (found := _by_one_template(observer, task, displays)):
        present, absent = (own[1:] / np.where(found[2], found[2], 1)[1:, None] for own in found[:2])
        return Scores(present, absent, noise.variance(_pooled_variance(present, absent)))
    rows = [_noiseless(observer, replace(task, display=each)) for each in displays]
    return Scores(*map(np.array, zip(*rows, strict=True)))


def _noiseless(observer: Observer, task: Task) -> tuple[Floats, Floats, float]:
    try:
        reading = respond(with_internal_noise(observer, None), task, 0)
        absent, present = (values * reading.unit for values in reading.responses)
        covariance = mean_covariance(absent, present)
        combination = replace(reading.combination, internal_noise=observer.internal_noise)
        response = combination.response(present.mean(axis=0) - absent.mean(axis=0), covariance)
    except NoVarianceError:
        return np.zeros(len(task.cases.classes[-1])), np.zeros(len(task.cases.absent)), 0.0
    return present @ response.weights, absent @ response.weights, response.internal


def _pooled_variance(present: Floats, absent: Floats) -> Floats:
    return np.asarray((present.var(axis=1, ddof=1) + absent.var(axis=1, ddof=1)) / 2)


def _by_one_template(
    observer: Observer, task: Task, displays: Sequence[Transform], expected: Sequence[Target] = ()
) -> tuple[Floats, Floats, Floats] | None:
    """The present and absent scores and the templates' lengths, without a display and with each."""
    target = task.target
    if not observer.linear or observer.learns(target):
        return None
    plain = checked_templates(observer, target)
    if observer.combination(len(plain)).fitted:
        return None
    shown = expected or observer.expects(target, displays, task.cases.absent.pixels)
    bank = np.concatenate([plain, *(checked_templates(observer, each) for each in shown)])
    if task.ignores_mean(observer):
        bank = without_mean(bank, task.cases.inside)
    # Twins differ only under the signal, so the rest of each region is displayed once.
    differing = bank * (np.asarray(target.signal) != 0) if task.cases.inserted else bank
    absent, present = task.seen(functools.partial(_behind_each, displays, differing))
    if (common := bank - differing).any():
        rest = task.through(task.cases.absent, functools.partial(_behind_each, displays, common))
        absent, present = absent + rest, present + rest
    return present.T, absent.T, np.linalg.norm(bank.reshape(len(bank), -1), axis=1)


def _behind_each(displays: Sequence[Transform], bank: Floats, images: Array) -> Floats:
    """The first template has no display."""
    shown = correlate_displayed(images, displays, bank[1:])
    return np.column_stack([correlate(images, bank[:1]), shown])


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
