"""Fits the readers of a finished or running experiment, and predicts them elsewhere."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import TypeAdapter, ValidationError

from dprime import roc
from dprime._statistics.student import StandardError
from dprime._support import arguments as check
from dprime._support.messages import suggestion
from dprime.cases import Cases
from dprime.cases.backgrounds import Generated
from dprime.contrast_detail import CRITERION
from dprime.display import Display
from dprime.display.transforms import seen_per_grey
from dprime.errors import InputError, MissingFileError
from dprime.evaluation.area import binormal_area, noisy_area
from dprime.evaluation.sweep import Scores, noiseless_scores
from dprime.evaluation.task import Task, plain_target
from dprime.experiments.database import NAME, Database
from dprime.experiments.resuming import with_trials
from dprime.observers import InternalNoise, Target
from dprime.observers.base import with_internal_noise
from dprime.observers.level import RegionMean
from dprime.observers.linear import LinearModel
from dprime.observers.own import ObserverLike, as_observer
from dprime.observers.responding import known_signal
from dprime.people.fitting import NoiseFit
from dprime.runs.result import Result, load
from dprime.sources.observers import build_observer
from dprime.specs import kinds
from dprime.specs.kinds.experiment import ExperimentSpec
from dprime.specs.loading import load_spec, stored_spec
from dprime.specs.observers import AnyObserver, ObserverSpec
from dprime.specs.observers.templates import OwnObserver
from dprime.storage.records import RECORD
from dprime.studies.experiment import Experiment, trial_table
from dprime.studies.internal_noise import FEWEST_TRIALS, Modelled, Who, fit_rows, fits_of
from dprime.studies.study import Row, records

#: An observer, or the keys that give one in a spec.
Candidate = ObserverLike | Mapping[str, Any]

_WITHHELD = ("does not fit", "at chance")


@dataclass(frozen=True, eq=False)
class InternalNoiseFit:
    """Each reader's internal noise, as `fit_internal_noise` returns it.

    Attributes
    ----------
    table : DataFrame
        For each reader, `static`, `induced` and `total_over_external` with their limits, the `p`
        of the fit and a `status`. Static noise is in pixel values for a forced choice, and in greys
        for ratings; `static_greys` has it in greys for both.
    ranking : DataFrame
        For each reader and candidate, the `log_likelihood`, and how far it is `behind` the
        reader's best, with the `error` of that. The table is for the best over all readers.
    """

    table: pd.DataFrame
    ranking: pd.DataFrame = field(repr=False)
    _observer: ObserverSpec = field(repr=False)
    _fits: Mapping[Who, NoiseFit] = field(repr=False)
    _model: Modelled = field(repr=False)
    _confidence: float = field(repr=False)

    def observer(self, reader: str | None = None, gain: float | None = None) -> Any:
        """Returns the observer with a reader's noise, in the form in which it was given.

        Parameters
        ----------
        reader : str, optional
            The reader's name, which is needed if there are several.
        gain : float, optional
            What one grey is worth to the observer. Give 1 behind a window, or else the pixel value
            of a grey. The default leaves static noise in the table's unit.
        """
        who, row = self._reader(reader)
        if row["status"] in _WITHHELD:
            warnings.warn(f"the fit of {who[1]} has the status {row['status']!r}", stacklevel=2)
        static, induced = self._fits[who].simplest()
        if row["induced_high"] < 0:
            warnings.warn(
                f"{who[1]} beats this observer, which gets no induced noise", stacklevel=2
            )
        if gain is not None:
            static *= check.positive("gain", gain) / self._model.per_grey
        noise = InternalNoise(static, max(0.0, induced))
        if isinstance(self._observer, OwnObserver):
            return with_internal_noise(as_observer(self._observer.observer.value), noise)
        keys = {"static_noise": noise.static, "induced_noise": noise.induced}
        return self._observer.model_dump(exclude_none=True) | keys | {"noise_in": "decision"}

    def predict(
        self,
        *,
        signal: ArrayLike,
        noise: Any = None,
        absent: ArrayLike | None = None,
        present: ArrayLike | None = None,
        display: Display | None = None,
        gain: float | None = None,
        diameter: float = math.nan,
        region_mean: RegionMean = "ignored",
    ) -> pd.DataFrame:
        """Predicts each reader's threshold and ROC area in a new condition, with intervals.

        With two people or more, rows for "the mean reader" and "a new reader" follow. The limits
        are those of the fit, and take the new images' noise as known. A reader whose fit failed its
        test gets NaN.

        Parameters
        ----------
        signal : array_like, shape (rows, columns)
            The lesion. The `threshold` is the factor on it that gives d' = 2, and the `area` is
            that of the lesion as it is.
        noise : Background, optional
            The background, if there are no images of it.
        absent, present : array_like, shape (images, rows, columns), optional
            Regions without the lesion, and any with it.
        display : Display, optional
            The window through which the images are seen.
        gain : float, optional
            Without a window, the pixel value of one grey. The default is the experiment's.
        diameter : float, optional
            The lesion's, in pixels, for channels whose width depends on it.
        region_mean : {"ignored", "seen"}
            Whether the observer sees each region's mean, which people do not.
        """
        if (noise is None) == (absent is None) or (
            noise is not None and (display or present is not None)
        ):
            raise InputError(
                "give either noise, or absent images with any present ones and display"
            )
        known = known_signal(signal)
        target = Target(known.shape, known, diameter, background=noise)
        observer = with_internal_noise(build_observer(self._observer, target), None)
        scores = None
        if absent is None:
            response = LinearModel(observer, target, region_mean).response(Generated(noise))
            change, sd = response.mean, math.sqrt(response.external)
        else:
            cases = Cases.from_arrays(absent, present)
            cases.require_sound()
            plain_target(cases, known)
            scores = noiseless_scores(observer, Task(cases, target, None, region_mean), [display])
            change, sd = (
                float(scores.present.mean() - scores.absent.mean()),
                math.sqrt(scores.external[0]),
            )
        if not (change > 0 and sd > 0):
            raise InputError("the observer does not see the signal in this condition")
        per_grey = seen_per_grey(display) if display else gain or self._model.gain
        totals = self._totals(sd * self._model.per_grey / per_grey)
        twins = absent is not None and present is None
        return pd.DataFrame(
            keys | _predicted(np.multiply(ratios, sd), change, sd, scores, twins=twins)
            for keys, ratios in totals
        )

    def _totals(self, sd: float) -> list[tuple[Row, Sequence[float]]]:
        """T / σ with its limits, for each reader and then for people at large."""
        rows: list[tuple[Row, Sequence[float]]] = []
        for row, fit in zip(records({"": self.table}, ""), self._fits.values(), strict=True):
            keys = {key: row[key] for key in ("reader", "simulated", "status")}
            total = np.hypot(fit.total(sd), sd * fit.twins) / sd
            rows.append((keys, [math.nan] * 3 if row["status"] in _WITHHELD else total.tolist()))
        simulated = all(keys["simulated"] for keys, _ in rows)
        logs = np.log(
            [own[0] for keys, own in rows if keys["simulated"] == simulated and own[0] > 0]
        )
        if (count := len(logs)) > 1:
            mean, error = math.exp(logs.mean()), float(logs.std(ddof=1)) / math.sqrt(count)
            for name, factor in (("the mean reader", 1), ("a new reader", math.sqrt(count + 1))):
                limits = StandardError(factor * error, count - 1).about_log(mean, self._confidence)
                rows.append(
                    ({"reader": name, "simulated": simulated, "status": "ok"}, [mean, *limits])
                )
        return rows

    def _reader(self, name: str | None) -> tuple[Who, Row]:
        """A person comes before a simulated reader of the same name."""
        rows = records({"": self.table}, "")
        named = [row for row in rows if name in (None, row["reader"])]
        if not named or (name is None and len(named) > 1):
            raise InputError(f"reader is {name!r}; {suggestion(str(name), self.table['reader'])}")
        return (named[0]["simulated"], named[0]["reader"]), named[0]


def _predicted(totals: Any, change: float, sd: float, scores: Scores | None, *, twins: bool) -> Row:
    """From T and its limits. A reader who beats the model has its d_a, scaled by σ / T."""

    def area(total: float) -> float:
        if scores is None or not math.isfinite(total):
            return binormal_area(change / total)
        internal = np.array([max(0.0, total**2 - sd**2)])
        (own,) = noisy_area(scores.present, scores.absent, internal, twins=twins)
        return binormal_area(float(roc.d_a_from_area(own)) * max(1, sd / total))

    total, low, high = map(float, totals)
    thresholds = (CRITERION * each / change for each in (total, low, high))
    row = dict(zip(("threshold", "low", "high"), thresholds, strict=True))
    return row | {"area": area(total), "area_low": area(high), "area_high": area(low)}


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
            result, spec = result or load(origin), load_spec(origin)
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
