"""The trials of an experiment, for its analysis."""

from collections.abc import Iterable

import pandas as pd

from dprime.errors import InputError
from dprime.experiments.database import Database, Trial
from dprime.specs.kinds.experiment import ExperimentSpec


def human_trials(spec: ExperimentSpec) -> list[Trial]:
    trials = Database(spec.database).trials() if spec.database else []
    if not trials and not spec.simulated:
        raise InputError(
            "there are no trials to analyse yet; take some with `dprime read` and the same --out, "
            "or try a simulated reader with --set 'simulated=[{induced_noise=1}]'"
        )
    return trials


def simulated_name(name: str) -> str:
    return f"{name} (simulated)"


def trial_table(human: Iterable[Trial], simulated: Iterable[Trial]) -> pd.DataFrame:
    rows = [
        {"reader": t.reader, "simulated": is_simulated, "number": t.number, "block": t.block}
        | {"practice": t.practice, **t.stimulus, "response": t.response}
        | {"response_ms": t.response_ms, "answered_at": t.answered_at}
        for is_simulated, trials in ((False, human), (True, simulated))
        for t in trials
    ]
    return pd.DataFrame(rows).astype({"response_ms": float})
