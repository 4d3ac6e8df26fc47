"""From ratings to each reader's fit, the panel's summary, and the cross-correlator beside them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dprime import roc
from dprime._statistics import normal
from dprime._support.arguments import Floats
from dprime.experiments.rating import RatingDesign
from dprime.report import words
from dprime.specs.kinds.rating import RatingSpec
from dprime.studies import experiment
from dprime.studies.rating.against_model import against_model, sentence
from dprime.studies.roc.rows import panel_row, point_rows, reader_rows
from dprime.studies.study import Findings, Row, tables_of


class Caveats(NamedTuple):
    """What the checks of the images mean for the results. A `status` replaces the model's."""

    status: str | None = None
    inflation: float = 1.0
    note: str | None = None
    premises: Sequence[str] = ()


def findings(
    design: RatingDesign,
    trials: pd.DataFrame,
    scores: Mapping[str, tuple[Floats, Floats]],
    standing: Caveats,
) -> Findings:
    spec, by_set = design.spec, {}
    rows: dict[str, list[Row]] = {"panel": [], "readers": [], "model": [], "points": []}
    confidence = normal.widened(spec.confidence, standing.inflation)
    sets = dict(list(trials[~trials["practice"]].groupby(["filter", "level", "simulated"])))
    for name, (index, level) in itertools.product(spec.filters, enumerate(spec.windows.levels)):
        keys: Row = {"filter": name, "level": float(level)}
        x, y = by_set[name, level] = scores[name][0][index], scores[name][1][index]
        found = roc.indices(present=x, absent=y, confidence=confidence)
        values = {key: getattr(found, key).value for key in ("snr_a", "area", "d_a", "sd_ratio")}
        status = standing.status or found.status
        rows["model"].append(keys | values | {"d_a_low": found.d_a.low, "status": status})
        source = {"source": spec.observer.name, "simulated": False}
        rows["points"] += point_rows(keys | source, x, y)
        for simulated in (False, True):
            if (own := sets.get((name, level, simulated))) is not None:
                complete = own[own.groupby("reader")["case"].transform("size") == len(x) + len(y)]
                for table, row in _panel(confidence, keys | {"simulated": simulated}, complete):
                    rows[table].append(row)
    rows["progress"] = [
        row | against_model(own, by_set, confidence)
        for row, own in experiment.progress(trials, design)
    ]
    tables, model = tables_of(rows) | {"trials": trials}, words.the_observer(spec.observer.name)
    compared = [sentence(row, model) for row in rows["progress"]]
    if standing.note:
        compared.insert(0 if standing.status == "premise fails" else len(compared), standing.note)
    summary = [*experiment.caveats(trials), *compared, *_panel_summary(tables)]
    conventions = [*_conventions(spec), *experiment.zoom_convention(trials)]
    return Findings(tables, summary, conventions, premises=list(standing.premises))


def _panel(confidence: float, keys: Row, trials: pd.DataFrame) -> Iterator[tuple[str, Row]]:
    if trials.empty:
        return
    readings = roc.Readings.from_table(trials.rename(columns={"response": "rating"}))
    x, y = readings.present[0], readings.absent[0]
    panel = roc.panel(present=x, absent=y, confidence=confidence)
    yield "panel", keys | panel_row(readings.readers, panel)
    for row in reader_rows(readings.readers, panel.fits, x, y, confidence):
        yield "readers", keys | row
    for source, present, absent in zip(
        ("lower", "higher"), roc.consensus(x), roc.consensus(y), strict=True
    ):
        for row in point_rows(keys | {"source": f"{source} consensus"}, present, absent):
            yield "points", row


def _panel_summary(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if "readers" not in tables:
        return
    if (tables["readers"]["status"] != "ok").any():
        yield (
            "Some ratings have no finite binormal fit. Their readers are left out of that set's "
            "mean d_a, as the panel's table lists, which lowers a high d_a."
        )
    for simulated, own in tables["panel"].query("readers > 1").groupby("simulated"):
        if len(gains := own["gain"][np.isfinite(own["gain"])]):
            who = "simulated readers" if simulated else "readers"
            reach = " to ".join(
                dict.fromkeys(words.number(each, "+") for each in (gains.min(), gains.max()))
            )
            yield f"The consensus of the {who} differs from their mean by {reach} in d_a."


def _conventions(spec: RatingSpec) -> list[str]:
    return [
        f"Sites are rated in {spec.categories} categories, in a "
        f"{spec.windows.function.upper()} window {spec.windows.width:g} wide with 256 greys. "
        "Practice and unfinished sets are not analysed.",
        "Each reader has a binormal fit. A panel is summarised by the mean d_a and the geometric "
        "mean slope, with standard errors from the spread between readers.",
        "The consensus is the median rating; the lower and the higher median are fitted apart.",
        f"{spec.observer.describe()} It scores the same displayed sites.",
        "A reader's difference from the model has DeLong's interval, and holds for that reader.",
        "Simulated readers are marked so, and form their own panel.",
    ]
