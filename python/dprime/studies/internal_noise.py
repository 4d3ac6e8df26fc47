"""Each reader's internal noise, from the trials of any kind of experiment."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dprime.display import Display
from dprime.evaluation.sweep import Scores, noiseless_scores
from dprime.evaluation.task import Task
from dprime.observers.base import with_internal_noise
from dprime.people.answers import Answers
from dprime.people.fitting import NoiseFit
from dprime.report import words
from dprime.sources.observers import build_observer
from dprime.specs.observers import ObserverSpec
from dprime.studies.study import Row

FEWEST_TRIALS = 100

#: Whether a reader is simulated, and their name.
Who = tuple[bool, str]


class Modelled(NamedTuple):
    """A model's view of an experiment. `answers` takes one reader's data trials.

    The model's responses are in units of which one grey is `per_grey`. Without a window, one grey
    is `gain` in pixel value.
    """

    answers: Callable[[pd.DataFrame], Answers | None]
    per_grey: float
    gain: float


def model_scores(observer: ObserverSpec, task: Task, displays: Sequence[Display | None]) -> Scores:
    """Without any noise of the observer's own."""
    built = with_internal_noise(build_observer(observer, task.target), None)
    return noiseless_scores(built, task, displays)


def fits_of(trials: pd.DataFrame, model: Modelled, confidence: float) -> dict[Who, NoiseFit]:
    """For the readers who have given enough answers."""
    fits = {}
    for (simulated, reader), own in trials[~trials["practice"]].groupby(["simulated", "reader"]):
        answers = model.answers(own) if len(own) >= FEWEST_TRIALS else None
        if answers is not None:
            fits[bool(simulated), str(reader)] = NoiseFit(answers, confidence)
    return fits


def fit_rows(fits: Mapping[Who, NoiseFit], per_grey: float, confidence: float) -> Iterator[Row]:
    for (simulated, reader), fit in fits.items():
        static, induced, p = fit.static(), fit.induced(), fit.p_of_fit()
        total = np.divide(fit.total(fit.typical_sd), fit.typical_sd)
        status = "ok" if fit.separated else "not separated"
        if math.isinf(total[2]):
            status = "at chance"
        elif p < 1 - confidence:
            status = "does not fit"
        elif induced[2] < 0:
            status = "beats the observer"
        row: Row = {"reader": reader, "simulated": simulated, "trials": len(fit.log_likelihoods)}
        values = {
            "static": static,
            "induced": induced,
            "total_over_external": np.hypot(total, 1) if fit.twins else total,
        }
        for name, (value, low, high) in values.items():
            known = status != "at chance" and (fit.separated or name == "total_over_external")
            row |= {name: float(value) if known else math.nan}
            row |= {f"{name}_low": float(low), f"{name}_high": float(high)}
        yield row | {
            "static_greys": row["static"] / per_grey,
            "following": fit.following,
            "lapses": fit.lapses,
            "p": p,
            "status": status,
        }


def convention(observer: str, unit: str) -> str:
    return (
        f"Internal noise is fitted trial by trial against {words.the_observer(observer)}, from "
        f"{FEWEST_TRIALS} data trials on. Static noise is in {unit}, and can be told from induced "
        "noise only if the displayed noise differs twofold between the conditions."
    )
