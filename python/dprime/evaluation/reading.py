"""An observer's responses to the cases of a task, and its scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dprime._arguments import Array, Floats
from dprime.backgrounds import sample_covariance
from dprime.cases.dependence import Dependence
from dprime.errors import InputError, NoVarianceError
from dprime.evaluation.task import Task
from dprime.noise.white import normals
from dprime.observers.base import Combination, Observer
from dprime.observers.linear import checked_templates, with_unit_energy
from dprime.observers.training import Folds, hotelling_scores
from dprime.pixels import correlate
from dprime.seeds import Stream


@dataclass(frozen=True, eq=False)
class Reading:
    """(images, k) responses and held-out scores, for (absent, present)."""

    responses: Sequence[Floats]
    scores: Sequence[Floats]
    combination: Combination
    dependence: Dependence
    training_noise: float = 0.0


def read(observer: Observer, task: Task, seed: int) -> Reading:
    if observer.learns(task.target):
        return _cross_validated(observer, task)
    cases, responses = task.cases, _responses(observer, task)
    channels = responses[0].shape[1]
    combination = observer.combination(channels)
    if not combination.fitted:
        scores = [of[:, 0] for of in responses]
        return Reading(responses, scores, combination, cases.dependence.measure(responses))
    if (count := sum(map(len, cases.classes))) < (needed := channels + len(cases.classes)):
        raise InputError(
            f"{count} images are too few for {channels} channels; give at least {needed} in all, "
            "or use fewer channels"
        )
    responses = with_channel_noise(responses, combination, seed, inserted=cases.inserted)
    dependence = cases.dependence.measure(responses)
    scores = hotelling_scores(responses, Folds.of(cases, dependence.reach))
    return Reading(responses, scores, combination, dependence)


def with_channel_noise(
    responses: tuple[Floats, Floats], combination: Combination, seed: int, *, inserted: bool
) -> tuple[Floats, Floats]:
    """An image has the same internal noise with and without an inserted signal."""
    pooled = sum((len(of) - 1) * sample_covariance(of) for of in responses)
    added = combination.channel_noise(np.asarray(pooled) / (sum(map(len, responses)) - 2))
    if not added.any():
        return responses

    def noisy(values: Floats, start: int) -> Floats:
        unit = normals(values.size, seed=seed, stream=Stream.CHANNEL_NOISE, start=start)
        return values + unit.reshape(values.shape) @ added.T

    return noisy(responses[0], 0), noisy(responses[1], 0 if inserted else 1)


def _responses(observer: Observer, task: Task) -> tuple[Floats, Floats]:
    target, absent = task.target, task.cases.absent.pixels
    if task.display is not None:
        (target,) = observer.expects(target, [task.display], absent)
    if not observer.linear:
        return task.seen(lambda batch: observer.responses(batch, target).reshape(len(batch), -1))
    bank, _ = with_unit_energy(checked_templates(observer, target))
    if not bank.any():
        raise NoVarianceError("the template is zero: the display hides the signal; move the window")
    if task.cases.inserted and task.display is None and target.signal is not None:
        without = correlate(absent, bank)
        return without, without + correlate(target.signal, bank)
    return task.seen(lambda batch: correlate(batch, bank))


def _cross_validated(observer: Observer, task: Task) -> Reading:
    """The first scores show how far the dependence reaches, and so the gap that training needs."""
    cases = task.cases
    images: tuple[Array, Array] = task.seen(lambda batch: batch)
    scores = observer.held_out_scores(images, Folds.of(cases, 0))
    dependence = cases.dependence.measure([of[:, None] for of in scores])
    if (folds := Folds.of(cases, dependence.reach)).gap:
        scores = observer.held_out_scores(images, folds)
    share = observer.training_noise(images, dependence.scale([len(of) for of in cases.classes]))
    responses = [of[:, None] for of in scores]
    return Reading(responses, scores, observer.combination(1), dependence, share)
