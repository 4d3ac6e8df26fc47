"""What the analyses of the experiments share."""

import abc
import copy
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Generic, TypeVar

import pandas as pd
from scipy.special import bdtrc

from dprime.errors import InputError
from dprime.experiments.database import Database, Trial
from dprime.experiments.design import Design, E
from dprime.people.fitting import NoiseFit
from dprime.report import words
from dprime.specs import kinds
from dprime.specs.observers import ObserverSpec
from dprime.studies.internal_noise import (
    FEWEST_TRIALS,
    Modelled,
    Who,
    convention,
    fit_rows,
    fits_of,
)
from dprime.studies.study import Findings, Row, Study

D = TypeVar("D", bound=Design[Any])

#: A person can have any name, so a reader is told apart by these columns together.
WHO = ["simulated", "reader"]
_GUESSING, _ENOUGH_TRIALS = 0.01, 32


class Experiment(Study[E], Generic[E, D]):
    def __init__(self, spec: E) -> None:
        super().__init__(spec)
        self.design: D = kinds.part(spec.kind, "design")(spec)
        self._made_up: list[Trial] = []

    @classmethod
    def rehearse(cls, design: D) -> None:
        """Analyses made-up answers, so that what would fail after the trials fails before them."""
        study = cls(design.spec.model_copy(update={"simulated": ()}))
        study.design = copy.copy(design)  # with the images that it has read
        study._made_up = [
            Trial("rehearsal", number, step.block, step.practice, step.stimulus, response)
            for number, (step, response) in enumerate(design.rehearsal())
        ]
        study.combine([study.run_piece(piece) for piece in study.pieces()])

    def human_trials(self) -> list[Trial]:
        path = self.spec.database
        trials = self._made_up or (Database(path).trials() if path else [])
        if not trials and not self.spec.simulated:
            raise InputError(
                "the result folder holds no trials to analyse yet. Give the --out that `dprime "
                "read` had, or try a simulated reader with --set 'simulated=[{induced_noise=1}]'"
            )
        if not trials:  # people's answers are analysed, whatever they were shown
            self.design.require_sound_images()
        return trials

    @abc.abstractmethod
    def modelled(self, observer: ObserverSpec) -> Modelled:
        """For the fit of internal noise, by a linear observer as it is on the screen."""

    def with_internal_noise(
        self, findings: Findings, observer: ObserverSpec, model: Modelled | None = None
    ) -> tuple[Findings, dict[Who, NoiseFit]]:
        """A rehearsal's answers are not worth the time of a fit."""
        trials, confidence = findings.tables["trials"], self.spec.confidence
        if self._made_up or not observer.linear or len(trials) < FEWEST_TRIALS:
            return findings, {}
        model = model or self.modelled(observer)
        if not (fits := fits_of(trials, model, confidence)):
            return findings, {}
        table = pd.DataFrame(fit_rows(fits, model.per_grey, confidence))
        unit = "greys" if model.per_grey == 1 else "pixel values"
        return replace(
            findings,
            tables=findings.tables | {"internal_noise": table},
            conventions=[*findings.conventions, convention(observer.name, unit)],
        ), fits

    def zoom_of(self, trials: Iterable[Trial]) -> int:
        """The zoom at which most of these were seen, and so that of the models."""
        zooms = [each.stimulus.get("zoom", self.spec.zoom) for each in trials if not each.practice]
        return int(statistics.mode(zooms or [self.spec.zoom]))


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


def progress(trials: pd.DataFrame, design: Design[Any]) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Each reader's row of the table progress, with their trials. People come first."""
    for (simulated, reader), own in trials.groupby(WHO):
        planned = len(own) if simulated else sum(design.block_lengths)
        keys = {"reader": reader, "simulated": bool(simulated)}
        yield keys | {"answered": len(own), "planned": planned}, own


def rows_of(table: pd.DataFrame | None, reader: Row) -> pd.DataFrame:
    if table is None:
        return pd.DataFrame()
    return table.merge(pd.DataFrame([reader])[WHO])


def answered_text(row: Row) -> str:
    share = "all" if row["answered"] == row["planned"] else f"{row['answered']:,} of"
    return f"{row['reader']} has answered {share} {row['planned']:,} trials"


def caveats(trials: pd.DataFrame) -> Iterator[str]:
    """What the experimenter must know before any finding."""
    if trials["simulated"].all():
        yield (
            "No person's answers are in this result folder, so only simulated readers are "
            "analysed. If people have sat the experiment, give the --out that they had."
        )


def above_chance(correct: "pd.Series[bool]", alternatives: int) -> bool:
    """Guesses are independent of each other, whoever makes them."""
    return bool(bdtrc(correct.sum() - 1, len(correct), 1 / alternatives) < _GUESSING)


def guessers(trials: pd.DataFrame, alternatives: int) -> list[tuple[bool, str]]:
    """The readers who have given enough answers to show that they do not guess, and have not."""
    return [
        (bool(simulated), str(reader))
        for (simulated, reader), own in trials[~trials["practice"]].groupby(WHO)["correct"]
        if len(own) >= _ENOUGH_TRIALS and not above_chance(own, alternatives)
    ]


def guessing_text(reader: str) -> str:
    return f"The answers of {reader} cannot be told from guesses"


def zoom_convention(trials: pd.DataFrame) -> list[str]:
    zooms = sorted(trials["zoom"].dropna().unique()) if "zoom" in trials else []
    if not zooms:
        return []
    sizes = words.listed([f"{zoom:g}" for zoom in zooms])
    return [
        f"The zoom was {sizes}, in device pixels to an image pixel; trials.csv has each. A model "
        "with an eye filter sees the images at the commonest."
    ]
