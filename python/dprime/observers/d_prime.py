"""d' alone, computed in the core."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprime import _core
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.machine import default_threads, thread_count
from dprime.display import Display
from dprime.display.monitors import as_seen
from dprime.errors import InputError, InputTypeError, NoVarianceError
from dprime.observers.base import Observer, Target
from dprime.observers.level import RegionMean, ignores_mean
from dprime.observers.own import ObserverLike, as_observer
from dprime.observers.responding import (
    decision_rule,
    known_signal,
    linear_bank,
    refuse_blank,
    shown_responses,
    with_channel_noise,
)
from dprime.pixels.stacks import as_tall_images, inside_mask


def d_prime(
    observer: ObserverLike,
    *,
    absent: ArrayLike,
    present: ArrayLike | None = None,
    signal: ArrayLike | None = None,
    display: Display | None = None,
    region_mean: RegionMean | None = None,
    threads: int | None = None,
) -> Any:
    """Measures a linear observer's d' on images, fast enough for a loop.

    It is the d' of `evaluate` for independent, normal images. It has no interval, and nothing is
    checked but that the regions are finite and not blank, so a claim needs `evaluate`.

    Parameters
    ----------
    observer : Observer or array
        A linear observer, or a template.
    absent : array_like, shape (..., images, rows, columns)
        Regions without the signal. A region has the shape of the channels or of the signal, which
        may be that of a volume. Leading axes make a batch of sets.
    present : array_like, shape (..., images, rows, columns), optional
        Regions with the signal. Without them, `signal` is inserted into the absent ones.
    signal : array_like, shape (rows, columns), optional
        The expected signal in pixel values. Channels need none if there are present images.
    display : Display, optional
        A window, or any object with a method `apply`, through which the observer looks.
    region_mean : {"ignored", "seen"}, optional
        Whether the observer sees each region's mean. It is ignored by default if there are present
        images, since real scans drift in level.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    float or ndarray
        The median-unbiased d' of each set.

    Examples
    --------
    >>> import dprime as dp
    >>> images, disk = dp.noise.white(400, 16, seed=1), dp.signals.disk(16, 4, amplitude=0.5)
    >>> absent, present = images[:200], images[200:] + disk
    >>> round(dp.d_prime(dp.NPW(), absent=absent, present=present, signal=disk), 1)
    1.6
    >>> dp.d_prime(dp.NPW(), absent=images.reshape(4, 100, 16, 16), signal=disk).shape
    (4,)
    """
    observer, without = as_observer(observer), check.kernel_view("absent", absent)
    known = None if signal is None else known_signal(signal)
    target = Target(_region_shape(observer, known, without), known)
    if not observer.linear or observer.learns(target):
        raise InputTypeError(
            "d_prime needs a linear observer and, for a template, its signal; use evaluate for any "
            "other"
        )
    classes = [_in_sets("absent", without, target.shape)]
    if present is not None:
        classes.append(_in_sets("present", check.kernel_view("present", present), target.shape))
    elif known is None:
        raise InputError("give present images, or a known signal to insert into absent")
    batch = classes[0].shape[: -1 - len(target.shape)]
    if classes[-1].shape[: -1 - len(target.shape)] != batch:
        raise InputError(
            f"absent has shape {classes[0].shape} and present {classes[-1].shape}; the axes before "
            "the images must match"
        )
    levelled = ignores_mean(observer, region_mean, inserted=present is None)
    try:
        values = _d_primes(
            observer, target, classes, batch, display, levelled, thread_count(threads)
        )
    except _core.NonFiniteError:
        check.explain_non_finite(**dict(zip(("absent", "present"), classes, strict=False)))
    except _core.BlankError:
        _refuse_blank(classes, target.shape)
        raise
    return values.reshape(batch) if batch else float(values[0])


def _region_shape(observer: Observer, signal: Floats | None, absent: Array) -> Shape:
    if signal is not None:
        return signal.shape
    return observer._shape or absent.shape[-3 if check.holds_volumes(absent) else -2 :]


def _in_sets(name: str, images: Array, shape: Shape) -> Array:
    axis = -1 - len(shape)
    check.require_same_shape(name, images.shape[axis + 1 :], "the signal or the channels", shape)
    if images.ndim > -axis and images.shape[axis] == 1:  # a network's batch, with one channel
        images = images.squeeze(axis)
    if images.ndim < -axis or images.shape[axis] < 2:
        raise InputError(f"{name} has only one image; noise is measured between at least two")
    return images


def _d_primes(
    observer: Observer,
    target: Target,
    classes: list[Array],
    batch: Shape,
    display: Display | None,
    levelled: bool,
    threads: int,
) -> Floats:
    """The core takes all the sets at once. Those that need templates of their own come singly."""
    count, columns = math.prod(batch), target.shape[-1]
    rows = math.prod(target.shape[:-1])
    values, missing = None, count
    if display is None:
        bank, combination = linear_bank(observer, target, levelled)
        if not combination.has_channel_noise:
            second = classes[1] if len(classes) > 1 else np.asarray(target.signal)
            values, missing = _core.d_primes(
                classes[0].reshape(-1, rows, columns),
                second.reshape(-1, rows, columns),
                len(classes) == 1,
                count,
                as_tall_images(bank),
                decision_rule(combination),
                levelled,
                threads,
            )
    if values is None:
        _refuse_blank(classes, target.shape)
        values = np.full(count, math.nan)
    if missing:
        with default_threads(threads):
            for index in np.flatnonzero(np.isnan(values)):
                place = tuple(map(int, np.unravel_index(index, batch)))
                own = [images[place] for images in classes]
                values[index] = _of_one_set(observer, target, own, display, levelled)
                if math.isnan(values[index]):
                    raise NoVarianceError(
                        f"there is no d'{f' for the set {place}' if batch else ''}: the images are "
                        "copies of each other, are clipped flat, or are too few for the channels"
                    )
    return values


def _of_one_set(
    observer: Observer,
    target: Target,
    classes: list[Array],
    display: Display | None,
    levelled: bool,
) -> float:
    inserted, expected = len(classes) == 1, target
    if display is not None:
        display = as_seen(display)
        (expected,) = observer.expects(target, [display], classes[0])
    inside = inside_mask(*classes) if levelled and not inserted else None
    bank, combination = linear_bank(observer, expected, levelled, inside)
    responses = (
        shown_responses(classes[0], bank, display),
        shown_responses(classes[-1], bank, display, target.signal if inserted else None),
    )
    absent, present = with_channel_noise(responses, combination, 0, inserted=inserted)
    return float(
        _core.d_primes_of_responses(absent[None], present, inserted, decision_rule(combination), 1)[
            0
        ]
    )


def _refuse_blank(classes: list[Array], shape: Shape) -> None:
    for name, images in zip(("absent", "present"), classes, strict=False):
        refuse_blank(name, images, shape)
