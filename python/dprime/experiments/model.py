"""The model's view of the user's images, before any person sees them."""

import numpy as np

from dprime._support.arguments import Floats
from dprime.errors import PremiseError
from dprime.evaluation import Evaluation
from dprime.evaluation.judge import NOT_THE_SIGNAL
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.task import Task
from dprime.sources.observers import build_observer
from dprime.sources.tasks import posed
from dprime.specs.kinds.image_choice import ImageChoiceSpec
from dprime.specs.kinds.rating import RatingSpec


def judged_by_model(spec: RatingSpec | ImageChoiceSpec, task: Task, seed: int) -> Evaluation:
    """This tests the images' premises."""
    task = posed(task, spec.region_mean)
    found = evaluate_task(build_observer(spec.observer, task.target), task, spec.confidence, seed)
    if found.status in NOT_THE_SIGNAL:
        raise PremiseError(
            f"the classes do not differ by the signal (the status is {found.status!r}); check "
            "that present and absent are not swapped, and the signal's place and contrast"
        )
    return found


def expected_signal(task: Task) -> Floats:
    """As the spec gives it, or else the classes' mean difference without its level."""
    if task.target.signal is not None:
        return task.target.signal
    absent, present = (each.pixels.mean(axis=0, dtype=np.float64) for each in task.cases.classes)
    return np.asarray(present - absent - np.median(present - absent))
