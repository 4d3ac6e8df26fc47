"""A piece for each reader and condition: the model on a person's stimuli, or a simulated reader."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dprime._support import seeds
from dprime._support.arguments import Array, Floats
from dprime.errors import InputError
from dprime.experiments.database import Trial
from dprime.experiments.forced_choice import ForcedChoiceDesign
from dprime.noise.white import normals
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.specs.observers import ObserverSpec
from dprime.specs.observers.templates import IdealSpec
from dprime.studies.experiment import Experiment, simulated_name, trial_table
from dprime.studies.forced_choice.tables import Models, findings
from dprime.studies.study import Findings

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
            found = best.response(
                design.backgrounds.source(background), design.k(background), crop=False
            )
            ideal = self.spec.procedure.criterion / found.d_prime
        models = Models(design.hotelling(background, diameter), ideal)
        return AnsweredTrials(piece.condition, not piece.trials, trials, models)

    def _sit(self, piece: Piece) -> Iterator[tuple[Trial, Array]]:
        """A simulated reader's trials, with the fields that it saw."""
        reader = self.spec.simulated[piece.simulated or 0]
        name, (score, sd) = simulated_name(reader.name), self._scorer(reader, piece.condition)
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
            return model.scores, math.sqrt(model.response.internal) / design.gain()

        def pairs(count: int, amplitude: float) -> Array:
            """Fields that no trial shows, with the signal in the right one."""
            shown = {"beta": self.spec.betas[background], "diameter": diameter, "side": 2}
            starts = seeds.reader_start("calibration") + np.arange(count)
            stimuli = (shown | {"amplitude": amplitude, "fields": int(each)} for each in starts)
            return np.array([design.fields(stimulus) for stimulus in stimuli])

        target = design.backgrounds.target(background, diameter)
        first = self.spec.procedure.start * design.unit(background, diameter)
        observer, practice = reader.build(target), pairs(_TRAINING_PAIRS, first)
        score = observer.trained((practice[:, 0], practice[:, 1]), target)
        if observer.internal_noise is None:
            return score, 0.0
        external = np.var(score(np.concatenate(pairs(_BLANK_PAIRS, 0))), ddof=1)
        return score, math.sqrt(observer.internal_noise.variance(float(external)))

    def combine(self, outputs: Sequence[AnsweredTrials]) -> Findings:
        human, simulated = (
            [trial for each in outputs if each.simulated == kind for trial in each.trials]
            for kind in (False, True)
        )
        table = trial_table(human, simulated).astype({"beta": float})
        table = table.sort_values(["simulated", "reader", "number"], ignore_index=True)
        table["correct"] = table["response"] == table["side"]
        models = {each.condition: each.models for each in outputs}
        return findings(self.design, table, models)
