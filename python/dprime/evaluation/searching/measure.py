"""LROC and EFROC areas with their intervals, from images."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime._support.machine import default_threads, thread_count
from dprime.cases import Cases
from dprime.cases.dependence import Dependence
from dprime.display import Display
from dprime.errors import InputError
from dprime.evaluation.judge import NOT_THE_SIGNAL
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.searching.result import Search
from dprime.evaluation.searching.task import (
    Endpoint,
    SearchTask,
    full_width,
    random_places,
)
from dprime.evaluation.searching.template import Scanner, scanner_for
from dprime.observers import Observer, Target
from dprime.observers.level import RegionMean
from dprime.observers.own import ObserverLike, as_observer
from dprime.pixels.scanning import Scan, places, scan
from dprime.roc import localization

_FALSE_MARKS = 24  # a signal that scores below so many adds nothing to the EFROC area


def search(
    observer: ObserverLike,
    *,
    signal: ArrayLike,
    absent: ArrayLike,
    present: ArrayLike | None = None,
    locations: Any = None,
    mask: ArrayLike | None = None,
    radius: float | None = None,
    endpoint: Endpoint | None = None,
    display: Display | None = None,
    groups: Any = None,
    region_mean: RegionMean | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
) -> Search:
    """Measures how well an observer finds a signal whose place it is not told.

    The images are checked as they are by `evaluate`.

    Parameters
    ----------
    observer : Observer or array
        A template or a channelized observer, with no internal noise.
    signal : array_like, shape (height, width)
        A small image with the signal in its middle. It sets the size of the template.
    absent : array_like, shape (images, rows, columns)
        Images without the signal.
    present : array_like, shape (images, rows, columns), optional
        Images with the signal. Without them, it is inserted into the absent ones.
    locations : array_like, optional
        The (row, column) of each present image's signal, or a list of them if it has several. An
        inserted signal goes to random places by default.
    mask : array_like of bool, shape (rows, columns), optional
        True where to search.
    radius : float, optional
        A mark within so many pixels of a signal is right. The default is the signal's full width at
        half maximum.
    endpoint : {"lroc", "efroc"}, optional
        The default is "lroc" if every image has one signal, and otherwise "efroc".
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
        The seed of the random places.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    Search
        The `area`, its limits `low` and `high`, and the fraction `located`.

    Examples
    --------
    >>> import dprime as dp
    >>> spot = dp.signals.gaussian(15, 5, amplitude=3)
    >>> found = dp.search(dp.NPW(), signal=spot, absent=dp.noise.white(20, 48, seed=1))
    >>> found.area, found.located
    (1.0, 1.0)
    """
    check.choice("endpoint", endpoint, (None, "lroc", "efroc"))
    cases, known = (
        Cases.from_arrays(absent, present, groups),
        check.finite_floats("signal", signal, dimensions=2),
    )
    if len(cases.shape) > 2:
        raise InputError("search takes 2-D images, and not volumes")
    if not known.any():
        raise InputError("signal is zero everywhere; give the lesion's expected profile")
    allowed = places(cases.shape, known.shape, mask)
    if allowed.sum() < 2:
        raise InputError(
            f"a signal of shape {known.shape} leaves one place to search; cut it down to the "
            "lesion and a margin, or use evaluate"
        )
    if locations is None and present is not None:
        raise InputError("give locations: the (row, column) of the signal in each present image")
    count = len(cases.classes[-1])
    task = SearchTask(
        absent=cases.absent,
        present=cases.present,
        lesions=random_places(allowed, known.shape, count, 1, check.seed_value(seed))
        if locations is None
        else _lesions(locations, count),
        target=Target(known.shape, known, full_width(known)),
        radius=full_width(known) if radius is None else check.positive("radius", radius),
        mask=None if mask is None else np.asarray(mask),
        display=display,
        region_mean=region_mean,
        endpoint=endpoint,
    )
    with default_threads(thread_count(threads)):
        return search_task(as_observer(observer), task, check.fraction("confidence", confidence))


def _lesions(locations: Any, count: int) -> list[Floats]:
    """One place can serve all the images."""
    if np.iterable(locations) and np.ndim(next(iter(locations), 0)) == 0:
        return [np.array([check.point("locations", locations)])] * count
    found = [check.finite_floats("each of locations", each) for each in locations]
    if any(each.ndim > 2 or each.shape[-1] != 2 for each in found):
        raise InputError("locations must have a (row, column), or a list of them, for each image")
    return [each.reshape(-1, 2) for each in found]


def search_task(observer: Observer, task: SearchTask, confidence: float) -> Search:
    scanner = scanner_for(observer, task)
    known = evaluate_task(observer, replace(task.known_place, display=None), confidence, 0)
    endpoint = task.endpoint or ("lroc" if task.most_signals == 1 else "efroc")
    marks = 1 if endpoint == "lroc" else _FALSE_MARKS + task.most_signals
    absent, present = (_scanned(task, scanner, marks, with_signal) for with_signal in (False, True))
    # For each image, whether each of its marks is near each of its signals.
    near = [
        np.linalg.norm(at - own[:, None], axis=-1) <= task.radius
        for at, own in zip(present.locations, task.lesions, strict=True)
    ]
    located = np.concatenate([each[:, : len(each)].any(axis=1) for each in near])
    if endpoint == "lroc":
        found = localization.lroc(
            present=present.scores[:, 0], absent=absent.scores[:, 0], located=located
        )
    else:
        scores = [
            np.where(each, own, -np.inf).max(axis=1)
            for each, own in zip(near, present.scores, strict=True)
        ]
        found = localization.efroc(present=scores, absent=list(absent.scores))

    # An inserted signal has one background in both classes, which then acts once.
    parts: list[Floats] = (
        list(found.influence) if task.present else [found.influence[0] + found.influence[1]]
    )
    parts = [part * math.sqrt(len(part) / (len(part) - 1)) for part in parts]
    dependence = _dependence(task, parts)
    se = math.sqrt(dependence.variance(parts))
    trials = found.trials / dependence.of_mean[-1]
    low, high = localization.limits(found.area, se, trials, confidence)
    return Search(
        area=found.area,
        se=se,
        low=low,
        high=high,
        located=float(located.mean()),
        endpoint=endpoint,
        status=known.status if known.status in NOT_THE_SIGNAL else "ok",
        confidence=confidence,
        radius=task.radius,
        searched=int(task.allowed.sum()),
        region_mean=known.region_mean,
        background_subtracted=scanner.background is not None,
        inserted=task.present is None,
        correlation=dependence.correlation,
        effective_trials=trials,
        curve=found.curve,
        template=scanner.template,
        absent_scores=absent.scores[:, 0],
        present_scores=present.scores[:, 0],
        marks=present.locations[:, 0],
        lesions=list(task.lesions),
        known_place=known,
        influence=parts,
        dependence=dependence,
    )


def _dependence(task: SearchTask, parts: list[Floats]) -> Dependence:
    """It is measured on the images that were checked. Only given groups reach past those."""
    checked = [part[: len(own), None] for part, own in zip(parts, task.cases.classes, strict=True)]
    dependence = task.cases.dependence.measure(checked)
    if sum(map(len, checked)) == sum(map(len, parts)):
        return dependence
    given = [source.groups for source in task.classes if source.groups is not None]
    return replace(dependence, groups=given or None, clusters=None)


def _scanned(task: SearchTask, scanner: Scanner, marks: int, with_signal: bool) -> Scan:
    count = len(task.classes[-1 if with_signal else 0].numbers)
    scores, locations = np.empty((count, marks)), np.empty((count, marks, 2))
    for rows, batch in task.shown(with_signal):
        if scanner.background is not None:
            batch = batch - scanner.background.astype(np.result_type(batch, np.float32))
        found = scan(batch, scanner.template, mask=task.mask, maxima=marks, separation=task.radius)
        scores[rows], locations[rows] = found.scores, found.locations
    return Scan(scores * (1 if with_signal else scanner.absent_gain), locations)
