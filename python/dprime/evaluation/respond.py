"""An observer's responses to the cases of a task, and its scores. This step sees the pixels."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dprime._statistics.sums import unit_of
from dprime._support.arguments import Array, Floats
from dprime._support.seeds import Stream
from dprime.cases import Cases
from dprime.cases.dependence import Dependence
from dprime.errors import InputError
from dprime.evaluation.spare import Spare
from dprime.evaluation.task import Task
from dprime.noise.white import normals
from dprime.observers.base import Combination, Observer, Target
from dprime.observers.responding import with_channel_noise
from dprime.observers.training import Folds, hotelling_scores
from dprime.pixels.geometry import squared_radii
from dprime.pixels.stacks import correlate, with_signal, without_mean

_CLEAR_OF_SIGNAL = 0.01  # of its peak
_GAIN_IMAGES = 64  # which show how a function responds to a change in level


class Linear(NamedTuple):
    """The (absent, present) responses to a bank of templates, before any display, in any unit."""

    bank: Floats
    responses: list[Floats]


@dataclass(frozen=True, eq=False)
class Reading:
    """(images, k) responses for (absent, present), and those at the spare places, in `unit`s.

    `bank` has a linear observer's templates. `added_error` is the share by which training, or a
    level that was measured, adds to the variance of the mean difference. `linear` is for the
    checks, and `of_strengths` is the kurtosis that the images' strengths give any response.
    """

    responses: tuple[Floats, Floats]
    combination: Combination
    spare: Spare | None = None
    bank: Floats | None = None
    added_error: float = 0.0
    linear: Linear | None = None
    unit: float = 1.0
    of_strengths: float = 1.0


def respond(observer: Observer, task: Task, seed: int, *, checked: bool = False) -> Reading:
    """With `checked`, unsound images are refused, and the reading has what `judge` needs."""
    cases, target = task.cases, task.target
    # Plain templates are applied while the images are surveyed. All else waits for the checks.
    if checked and not (observer.linear and task.display is None and not observer.learns(target)):
        cases.require_sound()
    if observer.learns(target):
        reading = _cross_validated(observer, task)
    else:
        if task.display is not None:
            (target,) = observer.expects(target, [task.display], cases.absent.pixels)
        reading = (_linear if observer.linear else _nonlinear)(observer, task, target)
    reading = _in_own_unit(reading)
    if checked:
        cases.require_sound()
        reading = replace(reading, linear=_before_display(observer, task, reading))
    kurtoses = [regions.summary.strengths().kurtosis for regions in cases.classes]
    reading = replace(reading, of_strengths=float(np.mean(kurtoses)))
    if not reading.combination.fitted:
        return reading
    channels = reading.responses[0].shape[1]
    if (count := sum(map(len, cases.classes))) < (needed := channels + len(cases.classes)):
        raise InputError(
            f"{count} images are too few for {channels} channels; give at least {needed} in all, "
            "or use fewer channels"
        )
    noisy = with_channel_noise(
        reading.responses, reading.combination, seed, inserted=cases.inserted
    )
    # The spare places have drawn no such noise.
    return reading if noisy is reading.responses else replace(reading, responses=noisy, spare=None)


def held_out_scores(reading: Reading, cases: Cases, dependence: Dependence) -> list[Floats]:
    """The (absent, present) scores, from weights that were not fitted to the image."""
    if reading.combination.fitted:
        return hotelling_scores(reading.responses, Folds.of(cases, dependence.reach))
    return [values[:, 0] * reading.unit for values in reading.responses]


def _in_own_unit(reading: Reading) -> Reading:
    """The steps that follow take squares, which must not underflow or overflow."""
    (absent, present), spare = reading.responses, reading.spare
    unit = unit_of(absent, present)
    combination = reading.combination.over(unit)
    if spare is not None:
        others = None if spare.present is None else spare.present / unit
        spare = Spare(spare.absent / unit, others, spare.noise)
    responses = absent / unit, present / unit
    return replace(reading, responses=responses, combination=combination, spare=spare, unit=unit)


def _before_display(observer: Observer, task: Task, reading: Reading) -> Linear | None:
    """The signal stands in for the template of an observer that has none."""
    bank, signal = reading.bank, task.target.signal
    if bank is not None and task.display is None:
        return Linear(bank, list(reading.responses))
    if bank is None:
        if signal is None or not np.ptp(signal):
            return None
        bank = signal[None] / unit_of(signal)
        bank = without_mean(bank, task.cases.inside) if task.ignores_mean(observer) else bank
    responses = [regions.summary.responses(bank) for regions in task.cases.classes]
    unit = unit_of(*responses)
    return Linear(bank, [values / unit for values in responses])


def _spare(task: Task, *readers: Callable[[Array], Floats]) -> Spare | None:
    """`readers` has a function for each class."""
    if not (places := task.cases.alike_places):
        return None
    absent, *present = (
        np.array([task.through(cases.classes[side], readers[side]) for cases, _ in places])
        for side in range(len(task.cases.classes))
    )
    return Spare(absent, present[0] if present else None, np.array([sd for _, sd in places]))


def _linear(observer: Observer, task: Task, target: Target) -> Reading:
    bank, combination = task.bank(observer, target)
    responses, read = task.responses(bank), functools.partial(correlate, templates=bank)
    return Reading(responses, combination, _spare(task, read, read), bank)


def _nonlinear(observer: Observer, task: Task, target: Target) -> Reading:
    """It may need true pixel values, so only the classes' difference in level is taken off."""
    inside = np.float64(1) if task.cases.inside is None else task.cases.inside

    def read(batch: Array, shift: float | None = None) -> Floats:
        if shift is None:
            batch = batch.copy()
        else:  # both classes become floats, so that their type tells nothing
            precise = np.result_type(batch, np.float32) != np.float32
            batch = with_signal(batch, -shift * inside, precise=precise)
        return observer.responses(batch, target.lent()).reshape(len(batch), -1)

    present = task.cases.present
    if present is None or not task.ignores_mean(observer):
        responses = task.seen(read)
        return Reading(
            responses, observer.combination(responses[0].shape[1]), _spare(task, read, read)
        )
    around = _surroundings(task.target, np.broadcast_to(inside > 0, task.target.shape))
    levels = [values[:, 0] for values in task.responses(around[None] / around.sum())]
    difference, absent = levels[1].mean() - levels[0].mean(), task.cases.absent
    by_class = [functools.partial(read, shift=shift) for shift in (0.0, difference)]
    responses = task.through(absent, by_class[0]), task.through(present, by_class[1])
    added_error = 0.0
    unit = unit_of(*levels)
    if step := unit * float((levels[0] / unit).std()):
        raised = task.through(absent[:_GAIN_IMAGES], functools.partial(read, shift=-step))
        gain = (raised - responses[0][:_GAIN_IMAGES]).mean(axis=0) / step
        levelled = [
            values - np.outer(level, gain) for values, level in zip(responses, levels, strict=True)
        ]
        after, before = (
            np.sum([(values / unit_of(*responses)).var(axis=0) for values in each], axis=0)
            for each in (levelled, responses)
        )
        added_error = max(0.0, float(np.max(after[before > 0] / before[before > 0], initial=1)) - 1)
    spare = _spare(task, *by_class)
    return Reading(responses, observer.combination(responses[0].shape[1]), spare, None, added_error)


def _surroundings(target: Target, inside: Array) -> Floats:
    """The half of the region that is farthest from the target, and clear of a known signal."""
    distance = squared_radii(target.shape, target.center, target.spacing)
    around = inside & (distance >= np.median(distance[inside]))
    if target.signal is not None:
        size = np.abs(target.signal)
        around &= size <= max(_CLEAR_OF_SIGNAL * size.max(), size[around].min())
    if around.all():
        raise InputError("the region is too small to have surroundings; give region_mean='seen'")
    return np.asarray(around, np.float64)


def _cross_validated(observer: Observer, task: Task) -> Reading:
    """Training leaves a gap as wide as the pixels show their dependence to reach."""
    cases, levelled = task.cases, functools.partial(without_mean, inside=task.cases.inside)
    images = task.seen(levelled if task.ignores_mean(observer) else np.asarray)
    absent, present = observer.held_out_scores(
        images, Folds.of(cases, cases.dependence.pixel_reach)
    )
    scale = cases.dependence.pixel_inflation * sum(1 / len(own) for own in cases.classes)
    share = observer.training_noise(images, scale)
    return Reading((absent[:, None], present[:, None]), observer.combination(1), added_error=share)


def with_decision_noise(scores: list[Floats], factor: float, seed: int) -> list[Floats]:
    """Scores whose d' is lower by `factor`."""
    if factor == 1:
        return scores
    unit = unit_of(*scores)
    variance = sum((values / unit).var(ddof=1) for values in scores) / 2
    spread = unit * math.sqrt((factor**-2 - 1) * variance)
    return [
        values + spread * normals(len(values), seed=seed, stream=Stream.DECISION_NOISE, start=side)
        for side, values in enumerate(scores)
    ]
