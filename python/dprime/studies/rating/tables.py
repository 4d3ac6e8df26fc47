"""From ratings to each reader's fit, the panel's summary, and the cross-correlator beside them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dprime import _normal, roc
from dprime._arguments import Floats
from dprime.specs.kinds.rating import RatingSpec
from dprime.studies.roc.rows import panel_row, point_rows, reader_rows
from dprime.studies.study import Findings, Row, tables_of


class Standing(NamedTuple):
    """What the checks of the images mean for the results. A `status` replaces the model's."""

    status: str | None = None
    inflation: float = 1.0
    note: str | None = None
    premises: Sequence[str] = ()


def findings(
    spec: RatingSpec,
    trials: pd.DataFrame,
    scores: Mapping[str, tuple[Floats, Floats]],
    standing: Standing,
) -> Findings:
    rows: dict[str, list[Row]] = {"panel": [], "readers": [], "model": [], "points": []}
    confidence = _normal.widened(spec.confidence, standing.inflation)
    sets = dict(list(trials[~trials["practice"]].groupby(["filter", "level", "simulated"])))
    for name, (index, level) in itertools.product(spec.filters, enumerate(spec.windows.levels)):
        keys: Row = {"filter": name, "level": float(level)}
        x, y = (of[index] for of in scores[name])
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
    tables = tables_of(rows) | {"trials": trials}
    summary = [*filter(None, [standing.note]), *_summary(spec, tables)]
    return Findings(tables, summary, _conventions(spec), premises=list(standing.premises))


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


def _summary(spec: RatingSpec, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for (simulated, reader), own in tables["trials"].groupby(["simulated", "reader"]):
        fits = tables.get("readers", pd.DataFrame(columns=["reader", "simulated", "area"]))
        areas = fits[(fits["reader"] == reader) & (fits["simulated"] == simulated)]["area"]
        total = sum(not practice for practice, _, _ in spec.sets)
        mean = f", with a mean ROC area of {areas.mean():.3f}" if len(areas) else ""
        finished = f"finished {len(areas)} of {total} sets"
        yield f"{reader} has given {len(own):,} ratings and {finished}{mean}."
    if "readers" not in tables:
        return
    if degenerate := int((tables["readers"]["status"] != "ok").sum()):
        yield (
            f"{degenerate} of {len(tables['readers'])} rating tables have no finite fit. Their "
            "readers are left out of that set's averages, as the table panel lists, which lowers "
            "a high d_a."
        )
    for simulated, own in tables["panel"].query("readers > 1").groupby("simulated"):
        if np.isfinite(gain := own["gain"].mean()):
            who = "simulated readers" if simulated else "readers"
            yield f"The consensus of the {who} differs from the single ones by {gain:+.2f} in d_a."


def _conventions(spec: RatingSpec) -> list[str]:
    return [
        f"Sites are rated in {spec.categories} categories, in a {spec.windows.function} window "
        f"{spec.windows.width:g} wide with 256 greys. Practice and unfinished sets are not "
        "analysed.",
        "Each reader has a binormal fit. A panel is summarised by the mean d_a and the geometric "
        "mean slope, with standard errors from the spread between readers.",
        "The consensus is the median rating; the lower and the higher median are fitted apart.",
        f"{spec.observer.describe()} It is the model, and scores the same displayed sites.",
        "Simulated readers are marked so, and form their own panel.",
    ]
