"""A piece for each reader and condition, in which the model scores the trials."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dprime._support import seeds
from dprime._support.arguments import Array, Floats
from dprime.errors import InputError
from dprime.experiments.database import Trial
from dprime.experiments.forced_choice import HOTELLING, ForcedChoiceDesign, Shown
from dprime.noise.white import normals
from dprime.people.answers import Choices
from dprime.people.fitting import NoiseFit
from dprime.sources.observers import build_observer
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.specs.observers import ObserverSpec
from dprime.specs.observers.templates import IdealSpec
from dprime.studies.experiment import Experiment, simulated_name, trial_table
from dprime.studies.forced_choice.tables import Models, findings_of
from dprime.studies.internal_noise import Modelled, Who
from dprime.studies.study import Findings, records

_BLANK_PAIRS, _TRAINING_PAIRS = 64, 256


class Piece(NamedTuple):
    """A person's trials, or a simulated reader."""

    condition: int
    trials: Sequence[Trial] = ()
    simulated: int | None = None


@dataclass(frozen=True, eq=False)
class AnsweredTrials:
    """Trials with what the model made of each."""

    condition: int
    simulated: bool
    trials: list[Trial]
    models: Models


class ForcedChoice(Experiment[ForcedChoiceSpec, ForcedChoiceDesign]):
    def pieces(self) -> list[Piece]:
        spec, taken = self.spec, dict[tuple[int, float], dict[str, list[Trial]]]()
        for trial in self.human_trials():
            condition = spec.betas.index(trial.stimulus["beta"]), trial.stimulus["diameter"]
            taken.setdefault(condition, {}).setdefault(trial.reader, []).append(trial)
        pieces = []
        for index, condition in enumerate(spec.conditions):
            pieces += [Piece(index, trials) for trials in taken.get(condition, {}).values()]
            pieces += [Piece(index, simulated=place) for place in range(len(spec.simulated))]
        return pieces

    def run_piece(self, piece: Piece) -> AnsweredTrials:
        design, (background, diameter) = self.design, self.spec.conditions[piece.condition]
        model, trials, ideal = design.model(background, diameter), [], math.nan
        seen = ((trial, design.fields(trial.stimulus)) for trial in piece.trials)
        for trial, fields in seen if piece.simulated is None else self._sit(piece):
            # On the scale of K⁻¹ Δ, at unit amplitude.
            left, right = model.scores(fields) * model.response.mean / model.response.external
            lead = float(left - right) * (3 - 2 * trial.stimulus["side"])  # for the right answer
            near = (
                fields[:, *design.backgrounds.center] if self.spec.looks_around_signal else fields
            )
            clipped = np.count_nonzero((near == 0) | (near == 255)) / near.size
            stimulus = trial.stimulus | {"model_lead": lead, "clipped": clipped}
            trials.append(replace(trial, stimulus=stimulus))
        with contextlib.suppress(InputError):  # only noise with a spectrum has an ideal observer
            best = design.backgrounds.model(background, diameter, IdealSpec.model_validate({}))
            response = best.response(
                design.backgrounds.source(background), design.k(background), crop=False
            )
            ideal = self.spec.procedure.criterion / response.d_prime
        shown = design.as_shown(background, diameter, HOTELLING)
        per_lead = design.gain() * model.response.external / model.response.mean
        models = Models(design.hotelling(background, diameter), ideal, shown, per_lead)
        return AnsweredTrials(piece.condition, not piece.trials, trials, models)

    def _sit(self, piece: Piece) -> Iterator[tuple[Trial, Array]]:
        """A simulated reader's trials, with the fields that it saw."""
        reader = self.spec.simulated[piece.simulated or 0]
        name = simulated_name(reader.name)
        score, sd = self._scorer(reader.on_screen(self.spec.zoom), piece.condition)
        script = self.design.condition_script(name, piece.condition)
        step = next(script)
        with contextlib.suppress(StopIteration):
            while True:
                fields, index = self.design.fields(step.stimulus), step.stimulus["fields"]
                within = normals(2, seed=self.seed, stream=seeds.Stream.READER_NOISE, start=index)
                # Without internal noise, the draws still settle a tie.
                left, right = zip(score(fields) + sd * within, within, strict=True)
                number, response = step.block * step.length + step.place, 1 + int(right > left)
                yield (
                    Trial(name, number, step.block, step.practice, step.stimulus, response),
                    fields,
                )
                step = script.send(response)

    def _scorer(
        self, reader: ObserverSpec, condition: int
    ) -> tuple[Callable[[Array], Floats], float]:
        """A simulated reader's scores for displayed fields, and the SD of its internal noise."""
        design, (background, diameter) = self.design, self.spec.conditions[condition]
        if reader.linear:
            model = design.model(background, diameter, reader)
            internal = model.response.internal
            if noise := model.templates.combination.decision_noise:  # induced by what is shown
                internal = noise.variance(design.as_shown(background, diameter, reader).sd ** 2)
            return model.scores, math.sqrt(internal) / design.gain()

        def pairs(count: int, amplitude: float) -> Array:
            """Fields that no trial shows, with the signal in the right one."""
            shown = {"beta": self.spec.betas[background], "diameter": diameter, "side": 2}
            starts = seeds.reader_start("calibration") + np.arange(count)
            stimuli = (shown | {"amplitude": amplitude, "fields": int(start)} for start in starts)
            return np.array([design.fields(stimulus) for stimulus in stimuli])

        target = design.backgrounds.target(background, diameter)
        first = self.spec.procedure.start * design.unit(background, diameter)
        observer, practice = build_observer(reader, target), pairs(_TRAINING_PAIRS, first)
        score = observer.trained((practice[:, 0], practice[:, 1]), target)
        if observer.internal_noise is None:
            return score, 0.0
        external = np.var(score(np.concatenate(pairs(_BLANK_PAIRS, 0))), ddof=1)
        return score, math.sqrt(observer.internal_noise.variance(float(external)))

    def combine(self, outputs: Sequence[AnsweredTrials]) -> Findings:
        human, simulated = (
            [trial for output in outputs if output.simulated == kind for trial in output.trials]
            for kind in (False, True)
        )
        table = trial_table(human, simulated).astype({"beta": float})
        table = table.sort_values(["simulated", "reader", "number"], ignore_index=True)
        table["correct"] = table["response"] == table["side"]
        models = {output.condition: output.models for output in outputs}
        model = self._modelled(
            lambda condition: models[condition].shown,
            lambda condition, rows: rows["model_lead"].to_numpy() * models[condition].per_lead,
        )
        findings, fits = self.with_internal_noise(
            findings_of(self.design, table, models), HOTELLING, model
        )
        if fits:
            findings.tables["thresholds"]["fitted"] = list(self._fitted(findings, fits, models))
        return findings

    def _fitted(
        self, findings: Findings, fits: Mapping[Who, NoiseFit], models: Mapping[int, Models]
    ) -> Iterator[float]:
        """For each row of the thresholds, the Hotelling observer's with that reader's noise."""
        for row in records(findings.tables, "thresholds"):
            fit = None if row["pooled"] else fits.get((row["simulated"], row["reader"]))
            signal, sd = models[self._condition(row["beta"], row["diameter"])].shown
            yield self.spec.procedure.criterion * fit.best_total(sd) / signal if fit else math.nan

    def _condition(self, beta: float | None, diameter: float) -> int:
        background = 0 if pd.isna(beta) else self.spec.betas.index(beta)
        return self.spec.conditions.index((background, diameter))

    def modelled(self, observer: ObserverSpec) -> Modelled:
        design, conditions = self.design, self.spec.conditions

        def leads(condition: int, rows: pd.DataFrame) -> Floats:
            background, diameter = conditions[condition]
            model, where = (
                design.model(background, diameter, observer),
                {"beta": self.spec.betas[background]},
            )
            stimuli: list[Any] = rows[["diameter", "amplitude", "side", "fields"]].to_dict(
                "records"
            )
            left, right = np.transpose(
                [model.scores(design.fields(each | where)) for each in stimuli]
            )
            return np.asarray((left - right) * (3 - 2 * rows["side"].to_numpy()) * design.gain())

        return self._modelled(
            lambda condition: design.as_shown(*conditions[condition], observer), leads
        )

    def _modelled(
        self, shown: Callable[[int], Shown], leads: Callable[[int, pd.DataFrame], Floats]
    ) -> Modelled:
        """`leads` are those of the field with the signal, in one condition's trials."""

        def answers(trials: pd.DataFrame) -> Choices | None:
            parts, sds = list[Any](), list[float]()
            for _, rows in trials.groupby(["beta", "diameter"], dropna=False):
                condition = self._condition(rows["beta"].iloc[0], rows["diameter"].iloc[0])
                signal, sd = shown(condition)
                wrong, place = rows["response"] != rows["side"], np.full(len(rows), len(sds))
                parts.append([signal * rows["amplitude"], leads(condition, rows), wrong, place])
                sds.append(sd)
            expected, lead, chosen, places = np.hstack(parts).astype(float)
            if min(sds) <= 0:
                return None
            return Choices(
                np.outer(expected, [1, 0]),
                np.outer(lead, [1, 0]),
                chosen.astype(int),
                places.astype(int),
                np.array(sds),
                twins=self.spec.presentation.twin,
            )

        return Modelled(answers, self.design.gain(), self.design.gain())
