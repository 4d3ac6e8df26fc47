"""Fits the readers of a finished or running experiment."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from dprime.errors import InputError, InputTypeError, MissingFileError, SpecError
from dprime.experiments.database import NAME, Database
from dprime.experiments.resuming import with_trials
from dprime.observers.own import ObserverLike
from dprime.people.fitting import NoiseFit
from dprime.runs.result import Result, load
from dprime.specs import kinds
from dprime.specs.kinds.experiment import ExperimentSpec
from dprime.specs.loading import load_spec, stored_spec
from dprime.specs.observers import AnyObserver, ObserverSpec
from dprime.specs.sections import Spec
from dprime.storage.records import RECORD
from dprime.studies.experiment import Experiment, trial_table
from dprime.studies.internal_noise import FEWEST_TRIALS, Modelled, Who, fit_rows, fits_of
from dprime.studies.prediction import InternalNoiseFit
from dprime.studies.study import Row

#: An observer, or the keys that give one in a spec.
Candidate = ObserverLike | Mapping[str, Any]


def fit_internal_noise(
    observer: Candidate | Sequence[Candidate], result: Result | str | os.PathLike[str]
) -> InternalNoiseFit:
    """Fits each reader's static and induced noise to their answers, trial by trial.

    The two noises can be told apart only if the displayed noise differs twofold between the
    conditions. A forced choice then needs a stated `presentation.gain`.

    Parameters
    ----------
    observer : Observer, array_like or dict, or a list of them
        A linear observer, or its keys as in a spec. Several are ranked, and the best is used.
    result : Result or path
        That of a forced choice, a choice among images or a rating experiment, or its folder.

    Returns
    -------
    InternalNoiseFit
        Its `table` has the noises. It also gives each reader's `observer`, and can `predict`.

    Examples
    --------
    >>> import dprime as dp
    >>> spec = {"kind": "forced-choice", "noise": dp.WhiteNoise(10, 32), "seed": 1}
    >>> spec |= {"signal": {"diameters": [8]}, "simulated": [{"kind": "npw", "induced_noise": 3}]}
    >>> fit = dp.fit_internal_noise(dp.NPW(), dp.run(spec))
    >>> round(fit.table["total_over_external"].item())
    2
    """
    if not isinstance(result, Result | str | os.PathLike):
        raise InputTypeError("the second argument must be an experiment's result, or its folder")
    study, trials = _experiment(result)
    confidence, zoom = study.spec.confidence, study.zoom_of(study.human_trials())
    tried: dict[str, tuple[ObserverSpec, dict[Who, NoiseFit], Modelled]] = {}
    for candidate in _candidates(observer):
        if not candidate.linear:
            raise InputError(
                f"the observer {candidate.name!r} has no template, which the fit needs"
            )
        name = (
            candidate.name if candidate.name not in tried else f"{candidate.name} {len(tried) + 1}"
        )
        seen = candidate.on_screen(zoom)
        model = study.modelled(seen)
        tried[name] = seen, fits_of(trials, model, confidence), model
    if not all(fits for _, fits, _ in tried.values()):
        raise InputError(f"no reader has {FEWEST_TRIALS} data trials that the observer can score")
    ranking = _ranking({name: fits for name, (_, fits, _) in tried.items()})
    best, fits, model = tried[str(ranking.groupby("observer")["log_likelihood"].sum().idxmax())]
    table = pd.DataFrame(fit_rows(fits, model.per_grey, confidence))
    return InternalNoiseFit(table, ranking, best, fits, model, confidence)


def _candidates(given: Any) -> Sequence[ObserverSpec]:
    several = isinstance(given, list | tuple) and not any(
        isinstance(each, list | tuple) for each in given
    )
    if several and not given:
        raise InputError("the list of observers is empty")
    try:
        return TypeAdapter(list[AnyObserver]).validate_python(list(given) if several else [given])
    except ValidationError as error:
        raise InputError(f"observer cannot be used: {error.errors()[0]['msg']}") from None


def _ranking(by_observer: Mapping[str, Mapping[Who, NoiseFit]]) -> pd.DataFrame:
    """The error is that of the sum of the trials' differences (Vuong)."""
    rows = []
    for who in set.intersection(*map(set, by_observer.values())):
        logs = {name: fits[who].log_likelihoods for name, fits in by_observer.items()}
        best = max(logs.values(), key=np.sum)
        for name, own in logs.items():
            keys: Row = {"reader": who[1], "simulated": who[0], "observer": name}
            error = (best - own).std() * math.sqrt(len(own))
            rows.append(
                keys | {"log_likelihood": own.sum(), "behind": (best - own).sum(), "error": error}
            )
    return pd.DataFrame(rows).sort_values(["simulated", "reader", "behind"], ignore_index=True)


def _experiment(
    given: Result | str | os.PathLike[str],
) -> tuple[Experiment[Any, Any], pd.DataFrame]:
    """A folder's database may have answers that its last report lacks."""
    origin = given.origin if isinstance(given, Result) else Path(given)
    result, spec = given if isinstance(given, Result) else None, origin
    if isinstance(origin, Path):
        record = Database(origin / NAME).record()
        if (origin / RECORD).is_file():
            result, spec = result or load(origin), _spec_in(origin)
        elif record:
            spec = stored_spec(record, origin / NAME)
        else:
            raise MissingFileError(f"{origin} holds neither an experiment's trials nor its result")
    if not isinstance(spec, ExperimentSpec):
        raise InputError("give the result of a forced-choice, image-choice or rating experiment")
    spec = with_trials(spec, origin) if isinstance(origin, Path) else spec
    study = kinds.part(spec.kind, "study")(spec)
    tables = [] if result is None else [result.tables["trials"]]
    if spec.database and not isinstance(given, Result):
        tables = [table[table["simulated"]] for table in tables]
        tables.append(trial_table(study.human_trials(), []))
    elif result is None:
        raise InputError(f"{origin} holds no answers yet")
    return study, pd.concat([table for table in tables if len(table)], ignore_index=True)


def _spec_in(folder: Path) -> Spec:
    try:
        return load_spec(folder)
    except SpecError:
        raise SpecError(
            f"{folder} does not hold all of its spec, which had arrays or objects from Python; "
            "give the result of dp.run(spec, out=folder)"
        ) from None
