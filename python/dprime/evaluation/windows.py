"""The display window in which a lesion at threshold is seen best, and those that are as good."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from dprime import limits, roc
from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime._support.machine import default_threads, thread_count
from dprime.cases import Cases
from dprime.contrast_detail import CRITERION
from dprime.display import Transform, Window
from dprime.display.monitors import on_monitor, seen_range
from dprime.display.transforms import WindowFunction
from dprime.errors import InputError, NoVarianceError
from dprime.evaluation.area import noisy_area
from dprime.evaluation.sweep import noiseless_scores, without_static
from dprime.evaluation.task import Task, plain_target
from dprime.observers import Observer
from dprime.observers.level import RegionMean
from dprime.observers.own import ObserverLike, as_observer

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["ok", "few images", "no static noise", "clipped"]

ENOUGH_IMAGES = 64  # with 20, the window that is chosen is truly safe in only three runs of five
FEWEST_IMAGES = 8
_RESCALINGS = 4  # for an observer whose d' is not in proportion to the contrast


@dataclass(frozen=True, eq=False)
class BestWindow:
    """The best of the windows that were tried, as `best_window` returns it.

    Attributes
    ----------
    level, width : float
        The window with the highest d_a. They are NaN if the status names no window.
    d_a : float
        What the lesion keeps there of its d' of 2. Each half of the images is scored in the window
        that the other half chooses, so the choice does not raise it.
    scale : float
        The factor on the signal that gave it that d' without a display or static noise.
    status : str
        It is "ok", or says that there are "few images". With "no static noise" any wide window
        would do, and with "clipped" every window hides the lesion, so that none is named.
    table : DataFrame
        A row for each `level` and `width`, with its `d_a`. A `safe` window keeps the share of the
        best d_a. One that is `not_clipped` would keep it without static noise, and at that width
        an observer could have the static noise `tolerated_static`.
    """

    level: float
    width: float
    d_a: float
    scale: float
    status: Status
    table: pd.DataFrame = field(repr=False)


def best_window(
    observer: ObserverLike,
    *,
    absent: ArrayLike,
    signal: ArrayLike,
    levels: ArrayLike,
    widths: ArrayLike,
    luminance: tuple[float, float] | None = (1, 350),
    monitor_gamma: float | None = None,
    ambient: float = 0,
    function: WindowFunction = "linear_exact",
    share: float = 0.95,
    region_mean: RegionMean | None = None,
    threads: int | None = None,
) -> BestWindow:
    """Finds the window in which an observer with static noise best sees a faint lesion.

    The signal is scaled to d' = 2 and inserted into the absent images. A narrow window clips it,
    and in a wide one it is lost in the observer's static noise.

    Parameters
    ----------
    observer : Observer, array_like, function or estimator
        As for `evaluate`. Its static noise is in just-noticeable differences or, without
        `luminance`, in greys.
    absent : array_like, shape (images, rows, columns)
        Regions without the lesion, in their true pixel values. Give 64 or more.
    signal : array_like, shape (rows, columns)
        The lesion. Only its shape and its sign matter.
    levels, widths : array_like
        Every level is tried at every width.
    luminance : tuple of float or None
        The monitor's black and white in cd/m². With None, the observer sees the 256 greys.
    monitor_gamma, ambient : float, optional
        As for `Luminance`.
    function : {"linear_exact", "linear", "sigmoid"}
        DICOM's window function.
    share : float
        The share of the best d_a that a safe window keeps.
    region_mean : {"ignored", "seen"}, optional
        By default the observer sees each region's mean. Ignore it if the regions differ in level.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    BestWindow
        The `level`, the `width` and the `d_a`, with a `table` of every window.

    Examples
    --------
    >>> import dprime as dp
    >>> observer = dp.CrossCorrelator(internal_noise=dp.InternalNoise(static=13))
    >>> images, disk = 10 * dp.noise.white(500, 16, seed=1), dp.signals.disk(16, 8)
    >>> windows = {"levels": [-100, 0, 100], "widths": [5, 50, 500]}
    >>> best = dp.best_window(observer, absent=images, signal=disk, **windows)
    >>> best.level, best.width
    (0.0, 50.0)
    """
    axes = [
        np.unique(check.finite_floats(*each)) for each in (("widths", widths), ("levels", levels))
    ]
    limits.require_at_most(math.prod(map(len, axes)), limits.CONDITIONS, "the number of windows")
    settings = list(itertools.product(*(each.tolist() for each in axes)))
    displays = [
        on_monitor(Window(level, width, function), luminance, monitor_gamma, ambient)
        for width, level in settings
    ]
    with default_threads(thread_count(threads)):
        cases = Cases.from_arrays(absent)
        cases.require_sound()
        task = Task(cases, plain_target(cases, signal), None, region_mean)
        found = choose_window(as_observer(observer), task, displays, check.fraction("share", share))
    best = found.among(settings)
    if best.status == "few images":
        warnings.warn(
            f"with fewer than {ENOUGH_IMAGES} images, the best window is uncertain", stacklevel=2
        )
    return best


@dataclass(frozen=True, eq=False)
class WindowChoice:
    """Arrays have a value for each display. `unbiased` is the d_a of the `best`."""

    best: int
    unbiased: float
    scale: float
    status: Status
    d_a: Floats
    safe: Floats
    not_clipped: Floats
    #: The static noise that a window tolerates, times its width.
    tolerance: float

    def among(self, settings: Sequence[tuple[float, float]]) -> BestWindow:
        """From the width and the level of each display."""
        import pandas as pd  # which `evaluate` does without

        widths, levels = np.array(settings, float).T
        columns = {"level": levels, "width": widths, "d_a": self.d_a, "safe": self.safe}
        columns |= {"not_clipped": self.not_clipped, "tolerated_static": self.tolerance / widths}
        best = float(levels[self.best]), float(widths[self.best]), self.unbiased
        if self.status not in ("ok", "few images"):
            best = math.nan, math.nan, math.nan
        return BestWindow(*best, self.scale, self.status, pd.DataFrame(columns))


def choose_window(
    observer: Observer, task: Task, displays: Sequence[Transform], share: float
) -> WindowChoice:
    """The task's signal is inserted. Real present images can differ in level, which rewards
    clipping.
    """
    if (count := len(task.cases.absent)) < FEWEST_IMAGES:
        raise InputError(f"there are {count} absent images; give at least {FEWEST_IMAGES}")
    scale, plain_sd = _threshold_scale(without_static(observer), task)
    scores = noiseless_scores(observer, _scaled(task, scale), displays)
    whole, *halves = (
        noisy_area(scores.present[:, part], scores.absent[:, part], scores.internal, twins=True)
        for part in (slice(None), slice(count // 2), slice(count // 2, None))
    )
    static, induced = 0.0, 0.0
    if noise := observer.internal_noise:
        static, induced = noise.static, noise.induced
    d_a = unhindered = roc.d_a_from_area(whole)
    if static:
        unhindered = roc.d_a_from_area(
            noisy_area(scores.present, scores.absent, induced * scores.external, twins=True)
        )
    status: Status = "ok" if count >= ENOUGH_IMAGES else "few images"
    if not (static and d_a.max() > 0):
        status = "clipped" if static else "no static noise"
    crossed = (halves[0][halves[1].argmax()] + halves[1][halves[0].argmax()]) / 2
    return WindowChoice(
        best=int(d_a.argmax()),
        unbiased=float(roc.d_a_from_area(crossed)),
        scale=scale,
        status=status,
        d_a=d_a,
        safe=(d_a >= share * d_a.max()) & (status in ("ok", "few images")),
        not_clipped=unhindered >= share * _d_a_without_display(observer, _scaled(task, scale)),
        tolerance=math.sqrt(share**-2 - 1) * plain_sd * seen_range(displays[0]),
    )


def _scaled(task: Task, scale: float) -> Task:
    return replace(task, target=replace(task.target, signal=scale * np.asarray(task.target.signal)))


def _threshold_scale(observer: Observer, task: Task) -> tuple[float, float]:
    """With the SD of the decision there."""
    scale = 1.0
    for _ in range(1 if observer.linear else _RESCALINGS):
        scores = noiseless_scores(observer, _scaled(task, scale), [None])
        sd = math.sqrt(scores.external[0] + scores.internal[0])
        if not (change := float(np.mean(scores.present - scores.absent))) * sd > 0:
            raise NoVarianceError(
                "without a window, the observer does not respond to the signal in noise"
            )
        scale *= CRITERION * sd / change
    return scale, sd


def _d_a_without_display(observer: Observer, task: Task) -> float:
    scores = noiseless_scores(without_static(observer), task, [None])
    area = noisy_area(scores.present, scores.absent, scores.internal, twins=True)
    return float(roc.d_a_from_area(area[0]))
