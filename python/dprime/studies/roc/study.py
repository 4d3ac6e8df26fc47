"""The comparison of modalities, with each reader's figures and curve."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dprime import roc
from dprime._support.arguments import Array
from dprime.files.ratings import read_ratings
from dprime.roc.panel import average
from dprime.roc.table import Table
from dprime.specs.kinds.roc import RocSpec
from dprime.specs.sources import opened
from dprime.studies.roc import sentences
from dprime.studies.roc.rows import design_row, panel_row, point_rows, reader_rows
from dprime.studies.study import Findings, Row, Study, tables_of

_FPF = np.linspace(0, 1, 201)


class Roc(Study[RocSpec]):
    """There are no pixels, and so no pieces worth sharing out."""

    def combine(self, outputs: Sequence[None]) -> Findings:
        spec = self.spec
        reading = spec.model_dump(
            include={"readers", "present", "ignore", "sheet", "separator", "decimal", "encoding"}
        )
        if spec.endpoint not in (None, "lroc_area"):  # then marks are not read, whatever they hold
            reading["ignore"] += ("located",)
        ratings = read_ratings(
            opened(spec.ratings), columns=spec.columns.model_dump(exclude_none=True), **reading
        )
        method = {
            "endpoint",
            "threshold",
            "reference",
            "algorithm",
            "reverse",
            "covariance",
            "confidence",
        }
        found = roc.mrmc(ratings, spec.margin, **spec.model_dump(include=method))
        table = found.layout.table
        tables = {"modalities": found.modalities.assign(**_case_counts(table))}
        if len(found.differences):
            overall = {"f": found.f, "df1": len(table.modalities) - 1, "df": found.df, "p": found.p}
            tables["differences"] = found.differences
            tables["test"] = pd.DataFrame([overall | {"status": found.status}])
        if spec.size_for is not None:
            tables["sizing"] = roc.study_size(
                found,
                spec.size_for,
                power=spec.power,
                margin=spec.margin or 0,
                confidence=spec.confidence,
            )
        curves = {"area": self._curves, "lroc_area": self._lroc_curves}.get(found.endpoint)
        tables |= tables_of(curves(table) if curves else _figures(found))
        tables["design"] = pd.DataFrame([design_row(found)])
        summary = list(sentences.summary(spec, found, tables, ratings.attrs["unused"]))
        return Findings(tables, summary, sentences.conventions(spec, found))

    def _curves(self, table: Table) -> dict[str, list[Row]]:
        rows: dict[str, list[Row]] = {"readers": [], "consensus": [], "curves": [], "points": []}
        cells, confidence = table.cells(), self.spec.confidence
        for modality, name in enumerate(table.modalities):
            own = {
                table.readers[reader]: at
                for (own_modality, reader), at in cells.items()
                if own_modality == modality
            }
            keys, names = {"modality": name}, list(own)
            present, absent = (
                [table.rating[at[table.truth[at] == truth]] for at in own.values()]
                for truth in (1, 0)
            )
            panel = _panel(table, list(own.values()), confidence)
            rows["consensus"].append(keys | panel_row(names, panel))
            for row in reader_rows(names, panel.fits, present, absent, confidence):
                # A reader's own limits take the cases as independent, which clusters are not.
                rows["readers"].append(keys | row | _without_errors(table))
            heights = []
            for reader, x, y in zip(names, present, absent, strict=True):
                rows["points"] += point_rows(keys | {"reader": reader}, x, y)
                curve = roc.curve(present=x, absent=y)
                heights.append(np.interp(_FPF, curve.fpf, curve.tpf))
            rows["curves"] += _mean_curve(name, heights)
        return rows

    def _lroc_curves(self, table: Table) -> dict[str, list[Row]]:
        assert table.located is not None
        readers, heights = [], dict[str, list[Array]]()
        for (modality, reader), at in table.cells().items():
            present, absent = at[table.truth[at]], at[~table.truth[at]]
            found = roc.lroc(
                present=table.rating[present],
                absent=table.rating[absent],
                located=table.located[present],
                confidence=self.spec.confidence,
            )
            keys = {"modality": table.modalities[modality], "reader": table.readers[reader]}
            errors = {
                key: math.nan if table.clustered else getattr(found, key)
                for key in ("se", "low", "high")
            }
            share = float(table.located[present].mean())
            readers.append(keys | {"lroc_area": found.area, **errors, "located": share})
            height = np.interp(_FPF, found.curve.fpf, found.curve.tpf)
            heights.setdefault(keys["modality"], []).append(height)
        curves = [row for name, own in heights.items() for row in _mean_curve(name, own)]
        return {"readers": readers, "curves": curves}


def _mean_curve(modality: str, heights: list[Array]) -> list[Row]:
    mean = zip([0, *_FPF], [0, *np.mean(heights, axis=0)], strict=True)
    return [{"modality": modality, "fpf": float(x), "tpf": float(y)} for x, y in mean]


def _without_errors(table: Table) -> Row:
    return dict.fromkeys(
        ("se", "low", "high", "d_a_se", "d_a_low", "d_a_high") * table.clustered, math.nan
    )


def _panel(table: Table, cells: list[Array], confidence: float) -> roc.Panel:
    """A consensus needs every reader's rating of each case."""
    ordered = [at[np.argsort(table.case[at])] for at in cells]
    if all(np.array_equal(table.case[at], table.case[ordered[0]]) for at in ordered):
        ratings, truth = table.rating[np.array(ordered)], table.truth[ordered[0]]
        return roc.panel(
            present=ratings[:, truth], absent=ratings[:, ~truth], confidence=confidence
        )
    parts = ((table.rating[at], table.truth[at]) for at in cells)
    fits = tuple(roc.binormal(present=x[t], absent=x[~t], confidence=confidence) for x, t in parts)
    return roc.Panel(fits, average(fits), (), average(()), math.nan)


def _case_counts(table: Table) -> dict[str, list[int]]:
    classes = {"cases": True} if table.trials else {"present": True, "absent": False}
    return {
        name: [
            len(np.unique(table.case[(table.modality == each) & (table.truth == truth)]))
            for each in range(len(table.modalities))
        ]
        for name, truth in classes.items()
    }


def _figures(found: roc.Mrmc) -> dict[str, list[Row]]:
    values = found.areas.stack().dropna().rename_axis(["modality", "reader"])
    return {"readers": values.reset_index(name=found.endpoint).to_dict("records")}  # type: ignore[call-overload,dict-item]
