"""An observer's responses to the cases of a task, and its scores."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dprime._statistics.sums import sample_covariance
from dprime._support.arguments import Array, Floats
from dprime._support.seeds import Stream
from dprime.cases.dependence import Dependence
from dprime.errors import InputError, NoVarianceError
from dprime.evaluation.spare import Spare
from dprime.evaluation.task import Task
from dprime.noise.white import normals
from dprime.observers.base import Combination, Observer, Target
from dprime.observers.level import blind_to_mean, without_mean
from dprime.observers.linear import checked_templates, with_unit_energy
from dprime.observers.training import Folds, hotelling_scores
from dprime.pixels.geometry import squared_radii
from dprime.pixels.stacks import correlate


@dataclass(frozen=True, eq=False)
class Reading:
    """(images, k) responses for (absent, present), and those at the spare places.

    `bank` has a linear observer's templates. `added_error` is the share by which training, or a
    level that was measured, adds to the variance of the mean difference.
    """

    responses: tuple[Floats, Floats]
    combination: Combination
    spare: Spare | None = None
    bank: Floats | None = None
    added_error: float = 0.0


def read(observer: Observer, task: Task, seed: int) -> tuple[Reading, Dependence, list[Floats]]:
    """The reading, its dependence, and scores that no image was trained on."""
    cases = task.cases
    if observer.learns(task.target):
        return _cross_validated(observer, task)
    target = task.target
    if task.display is not None:
        (target,) = observer.expects(target, [task.display], cases.absent.pixels)
    reading = (_linear if observer.linear else _nonlinear)(observer, task, target)
    responses, combination = reading.responses, reading.combination
    if not combination.fitted:
        return reading, cases.dependence.measure(responses), [values[:, 0] for values in responses]
    channels = responses[0].shape[1]
    if (count := sum(map(len, cases.classes))) < (needed := channels + len(cases.classes)):
        raise InputError(
            f"{count} images are too few for {channels} channels; give at least {needed} in all, "
            "or use fewer channels"
        )
    noisy = with_channel_noise(responses, combination, seed, inserted=cases.inserted)
    if noisy is not responses:  # the spare places have drawn no such noise
        reading = replace(reading, responses=noisy, spare=None)
    dependence = cases.dependence.measure(noisy)
    return reading, dependence, hotelling_scores(noisy, Folds.of(cases, dependence.reach))


def with_channel_noise(
    responses: tuple[Floats, Floats], combination: Combination, seed: int, *, inserted: bool
) -> tuple[Floats, Floats]:
    """An image has the same internal noise with and without an inserted signal."""
    pooled = sum((len(values) - 1) * sample_covariance(values) for values in responses)
    added = combination.channel_noise(np.asarray(pooled) / (sum(map(len, responses)) - 2))
    if not added.any():
        return responses

    def noisy(values: Floats, start: int) -> Floats:
        unit = normals(values.size, seed=seed, stream=Stream.CHANNEL_NOISE, start=start)
        return values + unit.reshape(values.shape) @ added.T

    return noisy(responses[0], 0), noisy(responses[1], 0 if inserted else 1)


def _spare(task: Task, *respond: Callable[[Array], Floats]) -> Spare | None:
    """`respond` has a function for each class."""
    if not (places := task.cases.alike_places):
        return None
    absent, *present = (
        np.array([task.through(cases.classes[side].pixels, respond[side]) for cases, _ in places])
        for side in range(len(task.cases.classes))
    )
    return Spare(absent, present[0] if present else None, np.array([sd for _, sd in places]))


def linear_bank(observer: Observer, task: Task, target: Target) -> tuple[Floats, Combination]:
    bank, _ = with_unit_energy(checked_templates(observer, target))
    if not bank.any():
        raise NoVarianceError("the template is zero: the display hides the signal; move the window")
    combination = observer.combination(len(bank))
    if task.ignores_mean(observer):
        return blind_to_mean(bank, combination, task.cases.inside)
    return bank, combination


def _linear(observer: Observer, task: Task, target: Target) -> Reading:
    bank, combination = linear_bank(observer, task, target)
    respond = functools.partial(correlate, templates=bank)
    if task.cases.inserted and task.display is None and target.signal is not None:
        absent = respond(task.cases.absent.pixels)
        responses = absent, absent + respond(target.signal)
    else:
        responses = task.seen(respond)
    return Reading(responses, combination, _spare(task, respond, respond), bank)


def _nonlinear(observer: Observer, task: Task, target: Target) -> Reading:
    """It may need true pixel values, so only the classes' difference in level is taken off."""
    inside = np.float64(1) if task.cases.inside is None else task.cases.inside

    def respond(batch: Array, shift: float | None = None) -> Floats:
        if shift is not None:  # both classes become floats, so that their type tells nothing
            batch = (batch - shift * inside).astype(np.result_type(batch, np.float32))
        return observer.responses(batch.copy(), target.lent()).reshape(len(batch), -1)

    present = task.cases.present
    if present is None or not task.ignores_mean(observer):
        responses = task.seen(respond)
        return Reading(
            responses, observer.combination(responses[0].shape[1]), _spare(task, respond, respond)
        )
    around = _surroundings(task.target, np.broadcast_to(inside > 0, task.target.shape))
    levels = task.seen(lambda batch: correlate(batch, around / around.sum()))
    difference, absent = levels[1].mean() - levels[0].mean(), task.cases.absent.pixels
    by_class = [functools.partial(respond, shift=shift) for shift in (0.0, difference)]
    responses = task.through(absent, by_class[0]), task.through(present.pixels, by_class[1])
    added_error = 0.0
    if step := float(levels[0].std()):
        raised = task.through(absent[:64], functools.partial(respond, shift=-step))
        gain = (raised - responses[0][:64]).mean(axis=0) / step
        levelled = [
            values - np.outer(level, gain) for values, level in zip(responses, levels, strict=True)
        ]
        after, before = (
            sum(values.var(axis=0) for values in each) for each in (levelled, responses)
        )
        added_error = max(0.0, float(np.max(after / np.maximum(before, 1e-300))) - 1)
    spare = _spare(task, *by_class)
    return Reading(responses, observer.combination(responses[0].shape[1]), spare, None, added_error)


def _surroundings(target: Target, inside: Array) -> Floats:
    """The half of the region that is farthest from the target, and clear of a known signal."""
    distance = squared_radii(target.shape, target.center, target.spacing)
    around = inside & (distance >= np.median(distance[inside]))
    if target.signal is not None:
        size = np.abs(target.signal)
        around &= size <= max(0.01 * size.max(), size[around].min())
    if around.all():
        raise InputError("the region is too small to have surroundings; give region_mean='seen'")
    return np.asarray(around, np.float64)


def _cross_validated(observer: Observer, task: Task) -> tuple[Reading, Dependence, list[Floats]]:
    """The first scores show how far the dependence reaches, and so the gap that training needs."""
    cases, levelled = task.cases, functools.partial(without_mean, inside=task.cases.inside)
    images = task.seen(levelled if task.ignores_mean(observer) else np.asarray)
    scores = observer.held_out_scores(images, Folds.of(cases, 0))
    dependence = cases.dependence.measure([values[:, None] for values in scores])
    if (folds := Folds.of(cases, dependence.reach)).gap:
        scores = observer.held_out_scores(images, folds)
    share = observer.training_noise(
        images, dependence.scale([len(regions) for regions in cases.classes])
    )
    responses = scores[0][:, None], scores[1][:, None]
    return Reading(responses, observer.combination(1), added_error=share), dependence, scores


def with_decision_noise(scores: list[Floats], factor: float, seed: int) -> list[Floats]:
    """Scores whose d' is lower by `factor`."""
    if factor == 1:
        return scores
    spread = math.sqrt((factor**-2 - 1) * sum(values.var(ddof=1) for values in scores) / 2)
    return [
        values + spread * normals(len(values), seed=seed, stream=Stream.DECISION_NOISE, start=side)
        for side, values in enumerate(scores)
    ]
