"""A piece for each set, and from the choices each set's proportion correct and the differences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dprime import roc
from dprime._statistics import normal
from dprime._support import seeds
from dprime._support.arguments import Floats
from dprime.errors import InputError
from dprime.evaluation import Evaluation
from dprime.evaluation.sweep import scores
from dprime.experiments.database import Trial
from dprime.experiments.image_choice import ImageChoiceDesign
from dprime.people.answers import Choices
from dprime.report import words
from dprime.roc.localization import wilson
from dprime.sources.observers import build_observer
from dprime.specs.kinds.image_choice import ImageChoiceSpec
from dprime.specs.observers import ObserverSpec
from dprime.studies import experiment
from dprime.studies.experiment import WHO, Experiment, simulated_name, trial_table
from dprime.studies.internal_noise import Modelled, model_scores
from dprime.studies.premises import LOWER_BOUND, premises
from dprime.studies.readers import verdicts
from dprime.studies.study import Findings, Row, tables_of

_SHARE = ("proportion_correct", "low", "high")
_LEAD = ("lead", "lead_low", "lead_high")
_D_PRIME = ("d_prime", "d_prime_low", "d_prime_high")


@dataclass(frozen=True, eq=False)
class SetScores:
    """A score for each image of each case, the present one first: the model's, then those of
    each simulated reader.
    """

    model: Evaluation
    scores: list[Floats]


class ImageChoice(Experiment[ImageChoiceSpec, ImageChoiceDesign]):
    def pieces(self) -> list[tuple[str, int]]:
        self._human, names = self.human_trials(), self.spec.names
        sizes = {tuple(map(len, self.design.deal(name).task.cases.classes)) for name in names}
        if self.spec.paired and len(sizes) > 1:
            raise InputError("paired sets need the same numbers of images; give paired = false")
        self._zoom = self.zoom_of(self._human)
        return [(name, self._zoom) for name in names]

    def run_piece(self, piece: tuple[str, int]) -> SetScores:
        (name, zoom), spec, found = piece, self.spec, []
        deal, model = self.design.deal(name), self.design.model(name, zoom)
        task = replace(self.design.as_shown(name), region_mean=spec.region_mean)
        for place, reader in enumerate([spec.observer, *spec.simulated]):
            seed = seeds.derived(self.seed, images=spec.names.index(name), rater=place)
            observer = build_observer(reader.on_screen(zoom), task.target)
            found.append(deal.by_case(*scores(observer, task, seed)))
        return SetScores(model, found)

    def combine(self, outputs: Sequence[SetScores]) -> Findings:
        by_set, simulated = dict(zip(self.spec.names, outputs, strict=True)), []
        for place, reader in enumerate(self.spec.simulated, 1):
            name = simulated_name(reader.name)
            for number, (block, _, _, practice, stimulus) in enumerate(self.design.script(name)):
                own, *others = by_set[stimulus["set"]].scores[place][stimulus["case"]]
                others.insert(stimulus["side"] - 1, own)
                choice = 1 + int(np.argmax(others))
                simulated.append(Trial(name, number, block, practice, stimulus, choice))
        trials = trial_table(self._human, simulated)
        trials["correct"] = trials["response"] == trials["side"]
        of_model = {name: each.scores[0] for name, each in by_set.items()}
        right = {name: each[:, 0] > each[:, 1:].max(axis=1) for name, each in of_model.items()}
        cases = zip(trials["set"], trials["case"], strict=True)
        trials["model_correct"] = [right[name][case] for name, case in cases]
        findings = _findings(self.design, trials, by_set, self._zoom)
        return self.with_internal_noise(findings, self.spec.observer.on_screen(self._zoom))[0]

    def modelled(self, observer: ObserverSpec) -> Modelled:
        """With real lesions, the expected response is the class's mean."""
        responses, expected, sds = {}, {}, {}
        for name in self.spec.names:
            task = replace(self.design.as_shown(name), region_mean=self.spec.region_mean)
            found = model_scores(observer, task, [None])
            (present,), (absent,) = found.present, found.absent
            responses[name] = self.design.deal(name).by_case(absent, present)
            expected[name] = [present.mean(), *[absent.mean()] * (self.spec.alternatives - 1)]
            sds[name] = math.sqrt(found.external[0])

        def answers(trials: pd.DataFrame) -> Choices | None:
            conditions, names = pd.factorize(trials["set"])
            if not all(sds[name] > 0 for name in names):
                return None
            side, response = trials[["side", "response"]].to_numpy(int).T
            cases = zip(trials["set"], trials["case"], strict=True)
            return Choices(
                np.array([expected[name] for name in trials["set"]]),
                np.array([responses[name][case] for name, case in cases]),
                np.where(response == side, 0, response - (response > side)),
                conditions,
                np.array([sds[name] for name in names]),
            )

        return Modelled(answers, self.design.gain(), self.design.gain())


def _findings(
    design: ImageChoiceDesign, trials: pd.DataFrame, by_set: Mapping[str, SetScores], zoom: int
) -> Findings:
    spec, data = design.spec, trials[~trials["practice"]]
    inflation = max(output.model.score_inflation for output in by_set.values())
    confidence = normal.widened(spec.confidence, inflation)
    progress = [row for row, _ in experiment.progress(trials, design)]
    rows: dict[str, list[Row]] = {"differences": [], "sets": []}
    finished = data.merge(pd.DataFrame(progress).query("answered == planned")[WHO])
    summary = list(experiment.caveats(trials))
    for simulated, own in finished.groupby("simulated"):
        analysis, keys = _compared(spec, own, confidence), {"simulated": bool(simulated)}
        analysis, at_chance = _without_guesses(spec, analysis, own)
        rows["differences"] += [keys | row for row in _records(analysis.differences)]
        panel = [
            keys
            | _set_row(spec, row)
            | _against_model(own[own["set"] == row["modality"]], confidence)
            for row in _records(analysis.modalities)
        ]
        rows["sets"] += panel
        if at_chance:
            who = "simulated readers" if simulated else "readers"
            summary.append(
                f"The {who} are not clearly above chance in {words.listed(at_chance)}, and "
                "guesses give no verdict."
            )
        noun = "For the simulated readers, set" if simulated else "Set"
        summary += [*verdicts(analysis, noun, spec.margin), *_panel_text(spec, panel)]
    summary += [
        f"{experiment.guessing_text(name)}, and are not left out."
        for _, name in experiment.guessers(trials, spec.alternatives)
    ]
    rows |= {
        "readers": list(_reader_rows(data, confidence)),
        "model": [_model_row(spec, name, output.model) for name, output in by_set.items()],
        "progress": progress,
    }
    if finished["simulated"].all() and not trials["simulated"].all():
        summary.insert(0, "No person has finished yet, so there is no finding on people.")
    summary += _model_text(spec, rows["model"])
    summary += [f"{experiment.answered_text(row)}." for row in progress if not row["simulated"]]
    conventions = [*_conventions(design, zoom), *experiment.zoom_convention(trials)]
    tables = tables_of(rows) | {"trials": trials}
    checked = premises({name: [output.model] for name, output in by_set.items()})
    return Findings(tables, summary, conventions, premises=checked)


def _records(table: pd.DataFrame) -> list[Any]:
    return table.to_dict("records")


def _compared(spec: ImageChoiceSpec, trials: pd.DataFrame, confidence: float) -> roc.Mrmc:
    place = trials["set"].map(spec.names.index)
    table = trials[["reader", "correct"]].assign(
        modality=pd.Categorical(trials["set"], spec.names, ordered=True),
        case=trials["case"] * len(spec.names) + (0 if spec.paired else place),
    )
    return roc.mrmc(table, spec.margin, reference=spec.reference, confidence=confidence)


def _without_guesses(
    spec: ImageChoiceSpec, analysis: roc.Mrmc, trials: pd.DataFrame
) -> tuple[roc.Mrmc, list[str]]:
    """A verdict needs the set that it favours to be above chance. Also names those that are not."""
    answers = trials.groupby("set")["correct"]
    low = [
        str(name) for name, own in answers if not experiment.above_chance(own, spec.alternatives)
    ]
    if (pairs := analysis.differences.copy()).empty:
        return analysis, []
    passes = pairs["verdict"].isin(["superior", "non-inferior"])
    guessed = pairs["second"].isin(low) & (passes | pairs["first"].isin(low))
    pairs.loc[guessed & (pairs["verdict"] != "withheld"), ["verdict", "status"]] = (
        "withheld",
        "at chance",
    )
    return replace(analysis, differences=pairs), low if guessed.any() else []


def _against_model(trials: pd.DataFrame, confidence: float) -> Row:
    """The model's answer to a trial stands beside each reader's, as an algorithm's does."""
    both = pd.concat(
        trials[["reader", "case"]].assign(modality=place, correct=trials[key])
        for place, key in enumerate(("model_correct", "correct"))
    )
    (lead,) = _records(roc.mrmc(both, confidence=confidence).differences)
    values = trials["model_correct"].mean(), lead["difference"], lead["low"], lead["high"]
    return dict(zip(("model_correct", *_LEAD), values, strict=True))


def _set_row(spec: ImageChoiceSpec, modality: Row) -> Row:
    shares = [modality[key] for key in _SHARE]
    d_primes = roc.d_prime_from_proportion_correct(shares, spec.alternatives).tolist()
    values = zip((*_SHARE, *_D_PRIME), (*shares, *d_primes), strict=True)
    return {"set": modality["modality"], "readers": modality["readers"], **dict(values)}


def _model_row(spec: ImageChoiceSpec, name: str, model: Evaluation) -> Row:
    d_primes = model.d_prime, model.low, model.high
    shares = [
        float(roc.proportion_correct(d_prime, spec.alternatives)) if d_prime < math.inf else 1.0
        for d_prime in d_primes
    ]
    values = zip((*_SHARE, *_D_PRIME), (*shares, *d_primes), strict=True)
    return {"set": name, **dict(values), "status": model.status}


def _reader_rows(data: pd.DataFrame, confidence: float) -> Iterator[Row]:
    for (simulated, reader, name), own in data.groupby([*WHO, "set"]):
        share = float(own["correct"].mean())
        values = share, *wilson(share, len(own), confidence)
        keys = {"reader": reader, "simulated": bool(simulated), "set": name, "trials": len(own)}
        yield keys | dict(zip(_SHARE, values, strict=True))


def _in_each(spec: ImageChoiceSpec, rows: list[Row], keys: Sequence[str] = _SHARE) -> str:
    sign = "+" if keys == _LEAD else ""
    shares = [words.with_limits(*(row[key] for key in keys), sign=sign) for row in rows]
    if len(spec.sets) > 1:
        shares = [f"{share} in {row['set']}" for share, row in zip(shares, rows, strict=True)]
    return words.listed(shares)


def _panel_text(spec: ImageChoiceSpec, rows: list[Row]) -> list[str]:
    who = words.counted(
        rows[0]["readers"], "simulated reader" if rows[0]["simulated"] else "reader"
    )
    return [
        f"With {who}, the proportion correct is {_in_each(spec, rows)}. That differs from the "
        f"model's on the same trials by {_in_each(spec, rows, _LEAD)}."
    ]


def _model_text(spec: ImageChoiceSpec, rows: list[Row]) -> Iterator[str]:
    model = words.capital(words.the_observer(spec.observer.name))
    yield f"{model} would score {_in_each(spec, rows)}."
    if any(row["status"] == "lower bound" for row in rows):
        yield LOWER_BOUND


def _conventions(design: ImageChoiceDesign, zoom: int) -> list[str]:
    spec, level = design.spec, design.display.level
    about = "its own mean around the signal" if level is None else f"the value {level:g}"
    return [
        f"A trial has one present image among {spec.alternatives}. No image is in two trials of a "
        "set, and every reader has the same trials, in an order of their own.",
        f"Each image is shown about {about}, with {design.gain():.4g} in pixel value to one grey.",
        "The sets are compared over the readers who have finished, by Obuchowski and Rockette's "
        f"method, with {'paired' if spec.paired else 'unpaired'} cases. With one reader, the "
        "result holds for that reader alone. Practice is not analysed.",
        f"{spec.observer.on_screen(zoom).describe()} Its d' is from all the images before display. "
        "Against readers, it answers their trials as they were shown.",
    ]
