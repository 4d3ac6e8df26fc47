"""One observer behind many displays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprime._arguments import Floats
from dprime.cases import Cases
from dprime.display import Transform, correlate_displayed
from dprime.errors import InputError, NoVarianceError
from dprime.evaluation.evaluation import evaluate_task
from dprime.evaluation.reading import read
from dprime.evaluation.task import Task
from dprime.machine import default_threads, thread_count
from dprime.observers import Observer
from dprime.observers.own import as_observer
from dprime.pixels import correlate


def sweep_displays(
    observer: Any,
    displays: Sequence[Transform],
    *,
    absent: ArrayLike,
    present: ArrayLike | None = None,
    signal: ArrayLike | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> tuple[Floats, Floats]:
    """The (present, absent) scores, each as (1 + displays, images). Row 0 has no display.

    A display that hides the signal scores every image zero. `seed` draws the internal noise.
    """
    task = Task.of(Cases.from_arrays(absent, present), signal)
    if not displays:
        raise InputError("displays is empty; give at least one")
    with default_threads(thread_count(threads)):
        return sweep(as_observer(observer), task, displays, seed)


def sweep(
    observer: Observer, task: Task, displays: Sequence[Transform], seed: int
) -> tuple[Floats, Floats]:
    """For a single fixed template, each image is read once for all the displays."""
    target = task.target
    if observer.linear and not (observer.internal_noise or observer.learns(target)):
        plain = observer.templates(target)
        if not observer.combination(len(plain)).fitted:
            shown = observer.expects(target, displays, task.cases.absent.pixels)
            templates = np.concatenate([observer.templates(each) for each in shown])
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
        if observer.internal_noise is None:
            return read(observer, task, seed).scores
        found = evaluate_task(observer, task, 0.95, seed)
    except NoVarianceError:
        return np.zeros(len(task.cases.absent)), np.zeros(len(task.cases.classes[-1]))
    return found.absent_scores, found.present_scores
