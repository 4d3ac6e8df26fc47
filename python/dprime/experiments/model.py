"""The model's view of the user's images, before any person sees them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dprime._support.arguments import Floats
from dprime.errors import PremiseError
from dprime.evaluation import Evaluation
from dprime.evaluation.judge import NOT_THE_SIGNAL
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.placing import halvings, p_of_no_spot, strongest_difference
from dprime.evaluation.task import Task
from dprime.pixels.geometry import middle
from dprime.sources.observers import build_observer
from dprime.sources.tasks import own_task_and_means, posed
from dprime.specs.kinds.image_choice import ImageChoiceSpec
from dprime.specs.kinds.rating import RatingSpec
from dprime.specs.sites import OwnSites

# The p at which a lesion counts as shown: if no other place stands out, and if one does.
_SHOWN, _SHOWN_BESIDE_ANOTHER = 0.05, 0.001


class OwnImages(NamedTuple):
    """A set of the user's images, with each class's whole mean image."""

    spec: OwnSites
    task: Task
    means: list[Floats]

    @classmethod
    def of(cls, spec: OwnSites) -> "OwnImages":
        return cls(spec, *own_task_and_means(spec))


def require_lesion_at_center(sets: Sequence[OwnImages]) -> None:
    """A method may lose the lesion, but some set must show it where the readers are to look."""
    if sets[0].spec.present is None:
        return
    chances = [p_of_no_spot(each.task) for each in sets]
    spec, task, (absent, present) = sets[int(np.argmin(chances))]
    center, diameter = spec.center or middle(absent.shape), task.target.diameter
    found = (strongest_difference(present - absent, size) for size in halvings(diameter))
    place = None if spec.positions else next(filter(None, found), None)
    away = math.dist(place, center) if place else 0
    # A lesion just beside the centre shows there too.
    beside = spec.signal is not None and diameter / 2 + 1 < away <= 1.5 * diameter
    if min(chances) < (_SHOWN_BESIDE_ANOTHER if away > diameter / 2 else _SHOWN) and not beside:
        return
    given = f"at row {center[0]:g}, column {center[1]:g}"
    if spec.positions:
        given, advice = "at the listed positions", "their rows and columns may be swapped"
    elif place:
        advice = f"the classes differ most at row {place[0]}, column {place[1]}; check center"
    else:
        advice = "no other place stands out either; check center and the files, or give more images"
    raise PremiseError(
        f"the images show no lesion {given}, where readers would be told to look, and {advice}"
        + " (it is the middle, unless you give it with size)" * (spec.size is None)
    )


def judged_by_model(
    spec: RatingSpec | ImageChoiceSpec, task: Task, seed: int, zoom: int
) -> Evaluation:
    """This tests the images' premises."""
    task, observer = posed(task, spec.region_mean), spec.observer.on_screen(zoom)
    found = evaluate_task(build_observer(observer, task.target), task, spec.confidence, seed)
    if found.status in NOT_THE_SIGNAL:
        raise PremiseError(
            f"the classes do not differ by the signal (the status is {found.status!r}); check "
            "that present and absent are not swapped, and the signal's place and contrast"
        )
    return found


def expected_signal(task: Task) -> Floats:
    """As the spec gives it, or else as the images show it."""
    return mean_lesion(task) if task.target.signal is None else task.target.signal


def mean_lesion(task: Task) -> Floats:
    """The classes' mean difference without its level."""
    absent, present = (each.pixels.mean(axis=0, dtype=np.float64) for each in task.cases.classes)
    return np.asarray(present - absent - np.median(present - absent))
