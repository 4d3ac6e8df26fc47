"""From choices to each set's proportion correct, and the differences between the sets."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from dprime import roc
from dprime._statistics import normal
from dprime.evaluation import Evaluation
from dprime.experiments.image_choice import ImageChoiceDesign
from dprime.report import words
from dprime.roc.localization import wilson
from dprime.specs.kinds.image_choice import ImageChoiceSpec
from dprime.studies import experiment
from dprime.studies.experiment import WHO
from dprime.studies.premises import LOWER_BOUND, Checks, premises
from dprime.studies.roc.sentences import verdicts
from dprime.studies.study import Findings, Row, tables_of

_SHARE = ("proportion_correct", "low", "high")
_D_PRIME = ("d_prime", "d_prime_low", "d_prime_high")


def findings(
    design: ImageChoiceDesign,
    trials: pd.DataFrame,
    models: Mapping[str, Evaluation],
    checked: Mapping[str, Checks],
) -> Findings:
    spec, data = design.spec, trials[~trials["practice"]]
    inflation = max(each.score_inflation for each in models.values())
    confidence = normal.widened(spec.confidence, inflation)
    progress = [row for row, _ in experiment.progress(trials, design)]
    rows: dict[str, list[Row]] = {"differences": [], "sets": []}
    finished = data.merge(pd.DataFrame(progress).query("answered == planned")[WHO])
    summary = list(experiment.caveats(trials))
    for simulated, own in finished.groupby("simulated"):
        found, keys = _compared(spec, own, confidence), {"simulated": bool(simulated)}
        rows["differences"] += [keys | row for row in _records(found.differences)]
        panel = [keys | _set_row(spec, row) for row in _records(found.modalities)]
        rows["sets"] += panel
        noun = "For the simulated readers, set" if simulated else "Set"
        summary += [*verdicts(found, noun, spec.margin), *_panel_text(spec, panel)]
    rows |= {
        "readers": list(_reader_rows(data, confidence)),
        "model": [_model_row(spec, name, found) for name, found in models.items()],
        "progress": progress,
    }
    if finished["simulated"].all() and not trials["simulated"].all():
        summary.insert(0, "No person has finished yet, so there is no finding on people.")
    summary += _model_text(spec, rows["model"])
    summary += [f"{experiment.answered_text(row)}." for row in progress if not row["simulated"]]
    conventions = [*_conventions(design), *experiment.zoom_convention(trials)]
    tables = tables_of(rows) | {"trials": trials}
    return Findings(tables, summary, conventions, premises=premises(checked))


def _records(table: pd.DataFrame) -> list[Any]:
    return table.to_dict("records")


def _compared(spec: ImageChoiceSpec, trials: pd.DataFrame, confidence: float) -> roc.Mrmc:
    place = trials["set"].map(spec.names.index)
    table = trials[["reader", "correct"]].assign(
        modality=pd.Categorical(trials["set"], spec.names, ordered=True),
        case=trials["case"] * len(spec.names) + (0 if spec.paired else place),
    )
    return roc.mrmc(table, spec.margin, reference=spec.reference, confidence=confidence)


def _set_row(spec: ImageChoiceSpec, modality: Row) -> Row:
    shares = [modality[key] for key in _SHARE]
    d_primes = roc.d_prime_from_proportion_correct(shares, spec.alternatives).tolist()
    values = zip((*_SHARE, *_D_PRIME), (*shares, *d_primes), strict=True)
    return {"set": modality["modality"], "readers": modality["readers"], **dict(values)}


def _model_row(spec: ImageChoiceSpec, name: str, found: Evaluation) -> Row:
    d_primes = found.d_prime, found.low, found.high
    shares = [
        float(roc.proportion_correct(each, spec.alternatives)) if each < math.inf else 1.0
        for each in d_primes
    ]
    values = zip((*_SHARE, *_D_PRIME), (*shares, *d_primes), strict=True)
    return {"set": name, **dict(values), "status": found.status}


def _reader_rows(data: pd.DataFrame, confidence: float) -> Iterator[Row]:
    for (simulated, reader, name), own in data.groupby([*WHO, "set"]):
        share = float(own["correct"].mean())
        values = share, *wilson(share, len(own), confidence)
        keys = {"reader": reader, "simulated": bool(simulated), "set": name, "trials": len(own)}
        yield keys | dict(zip(_SHARE, values, strict=True))


def _in_each(spec: ImageChoiceSpec, rows: list[Row]) -> str:
    return words.listed(
        [
            words.with_limits(*(row[key] for key in _SHARE))
            + f" in {row['set']}" * (len(spec.sets) > 1)
            for row in rows
        ]
    )


def _panel_text(spec: ImageChoiceSpec, rows: list[Row]) -> list[str]:
    who = words.counted(
        rows[0]["readers"], "simulated reader" if rows[0]["simulated"] else "reader"
    )
    return [f"With {who}, the proportion correct is {_in_each(spec, rows)}."]


def _model_text(spec: ImageChoiceSpec, rows: list[Row]) -> list[str]:
    model = words.capital(words.the_observer(spec.observer.name))
    learnt = any(row["status"] == "lower bound" for row in rows)
    return [f"{model} would score {_in_each(spec, rows)}.", *[LOWER_BOUND] * learnt]


def _conventions(design: ImageChoiceDesign) -> list[str]:
    spec, level = design.spec, design.display.level
    about = "its own mean around the signal" if level is None else f"the value {level:g}"
    return [
        f"A trial has one present image among {spec.alternatives}. No image is in two trials of a "
        "set, and every reader has the same trials, in an order of their own.",
        f"Each image is shown about {about}, with {design.gain():.4g} in pixel value to one grey.",
        "The sets are compared over the readers who have finished, by Obuchowski and Rockette's "
        f"method, with {'paired' if spec.paired else 'unpaired'} cases. With one reader, the "
        "result holds for that reader alone. Practice is not analysed.",
        f"{spec.observer.describe()} It sees all the images before display.",
    ]
