"""The comparison of modalities, with each reader's figures and curve."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from dprime import roc
from dprime._support.arguments import Array
from dprime.files.ratings import read_ratings
from dprime.report import words
from dprime.roc.panels import average
from dprime.roc.table import Table
from dprime.specs.inputs import opened
from dprime.specs.kinds.roc import RocSpec
from dprime.studies.readers import (
    MOST_SENTENCES,
    measure_name,
    panel_row,
    point_rows,
    reader_rows,
    verdicts,
)
from dprime.studies.study import Findings, Row, Study, tables_of

_MOST_RANKED = 6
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
        method = {"endpoint", "threshold", "reference", "algorithm", "reverse", "covariance"}
        analysis = roc.mrmc(
            ratings, spec.margin, confidence=spec.confidence, **spec.model_dump(include=method)
        )
        table = analysis.layout.table
        tables = {"modalities": analysis.modalities.assign(**_case_counts(table))}
        if len(analysis.differences):
            overall = {
                "f": analysis.f,
                "df1": len(table.modalities) - 1,
                "df": analysis.df,
                "p": analysis.p,
            }
            tables["differences"] = analysis.differences
            tables["test"] = pd.DataFrame([overall | {"status": analysis.status}])
        if spec.size_for is not None:
            tables["sizing"] = roc.study_size(
                analysis,
                spec.size_for,
                power=spec.power,
                margin=spec.margin or 0,
                confidence=spec.confidence,
            )
        curves = {"area": self._curves, "lroc_area": self._lroc_curves}.get(analysis.endpoint)
        tables |= tables_of(curves(table) if curves else _figures(analysis))
        tables["design"] = pd.DataFrame([_design_row(analysis)])
        summary = list(_summary(spec, analysis, tables, ratings.attrs["unused"]))
        return Findings(tables, summary, _conventions(spec, analysis))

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
            lroc = roc.lroc(
                present=table.rating[present],
                absent=table.rating[absent],
                located=table.located[present],
                confidence=self.spec.confidence,
            )
            keys = {"modality": table.modalities[modality], "reader": table.readers[reader]}
            errors = {
                key: math.nan if table.clustered else getattr(lroc, key)
                for key in ("se", "low", "high")
            }
            share = float(table.located[present].mean())
            readers.append(keys | {"lroc_area": lroc.area, **errors, "located": share})
            height = np.interp(_FPF, lroc.curve.fpf, lroc.curve.tpf)
            heights.setdefault(keys["modality"], []).append(height)
        curves = [row for name, own in heights.items() for row in _mean_curve(name, own)]
        return {"readers": readers, "curves": curves}


def _mean_curve(modality: str, heights: list[Array]) -> list[Row]:
    mean = zip([0, *_FPF], [0, *np.mean(heights, axis=0)], strict=True)
    return [{"modality": modality, "fpf": float(x), "tpf": float(y)} for x, y in mean]


def _without_errors(table: Table) -> Row:
    errors = "se", "low", "high", "d_a_se", "d_a_low", "d_a_high"
    return dict.fromkeys(errors, math.nan) if table.clustered else {}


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


def _design_row(analysis: roc.Mrmc) -> Row:
    cases = analysis.layout.table.case
    return {"readings": len(cases), "cases": int(cases.max()) + 1, "design": analysis.design}


def _case_counts(table: Table) -> dict[str, list[int]]:
    classes = {"cases": True} if table.trials else {"present": True, "absent": False}
    return {
        name: [
            len(np.unique(table.case[(table.modality == modality) & (table.truth == truth)]))
            for modality in range(len(table.modalities))
        ]
        for name, truth in classes.items()
    }


def _figures(analysis: roc.Mrmc) -> dict[str, list[Row]]:
    values = analysis.areas.stack().dropna().rename_axis(["modality", "reader"])
    return {"readers": values.reset_index(name=analysis.endpoint).to_dict("records")}  # type: ignore[call-overload,dict-item]


def _summary(
    spec: RocSpec, analysis: roc.Mrmc, tables: Mapping[str, pd.DataFrame], unused: Sequence[str]
) -> Iterator[str]:
    measure = measure_name(analysis.endpoint)
    if analysis.note:
        yield f"There is no verdict. {analysis.note}"
    yield from verdicts(analysis, "Modality", spec.margin)
    if "sizing" in tables:
        yield from _sizes(spec, tables["sizing"])
    rows, design = analysis.modalities.to_dict("records"), _design_text(analysis, unused)
    means = [words.with_limits(row[analysis.endpoint], row["low"], row["high"]) for row in rows]
    if len(rows) > MOST_SENTENCES:
        order = np.argsort([-row[analysis.endpoint] for row in rows], kind="stable")
        names = words.some([str(rows[index]["modality"]) for index in order], _MOST_RANKED)
        reach = f"The {measure} runs from {means[order[0]]} to {means[order[-1]]}."
        yield from (f"From the highest {measure} down, they are {names}.", design, reach)
        return
    for row, value in zip(rows, means, strict=True):
        mean = f"mean {measure} of {row['readers']} readers" if row["readers"] > 1 else measure
        yield f"In modality {row['modality']}, the {mean} is {value}."
    yield design


def _design_text(analysis: roc.Mrmc, unused: Sequence[str]) -> str:
    table = analysis.layout.table
    sentence = (
        "There are {readings:,} readings of {cases:,} cases. The design is: {design}.".format(
            **_design_row(analysis)
        )
    )
    readings = np.array([table.modality, table.reader, table.case])
    if table.trials and np.unique(readings, axis=1).size < readings.size:
        sentence += " A reader's trials of one case are pooled, and count as one case."
    if unused:
        sentence += f" These columns are not used: {', '.join(unused[:12])}."
    return sentence


def _sizes(spec: RocSpec, table: pd.DataFrame) -> Iterator[str]:
    for name, rows in table.groupby("modality", sort=False):
        enough = rows.dropna(subset="cases")
        goal = f"For {spec.power:.0%} power, if modality {name} truly differs by {spec.size_for:g},"
        if spec.margin:
            goal += f" and is to be shown non-inferior at a margin of {spec.margin:g},"
        if enough.empty:
            yield f"{goal} even {rows['readers'].max()} readers are too few."
            continue
        shown = enough.iloc[sorted({0, len(enough) // 2, len(enough) - 1})].to_dict("records")
        sizes = [
            f"{words.counted(row['readers'], 'reader')} and {row['cases']:,.0f} cases"
            for row in shown
        ]
        yield f"{goal} a study of this design needs {', or '.join(sizes)}."
    yield "These sizes take the pilot's variances as true. A small pilot gives only a rough guide."


def _conventions(spec: RocSpec, analysis: roc.Mrmc) -> list[str]:
    random = "readers and cases" if analysis.modalities["readers"].max() > 1 else "cases"
    lines = [
        f"Modalities are compared by Obuchowski and Rockette's method with Hillis's degrees of "
        f"freedom and {spec.covariance} covariances, with {random} random.",
        "Each pair has its own variance. Verdicts are against the first modality, with "
        "Bonferroni's allowance for their number.",
        "Readings that are missing are taken to be so whatever the case's difficulty.",
    ]
    if analysis.layout.table.trials:
        return lines
    higher = "lower" if spec.reverse is True else "higher"
    if analysis.endpoint == "lroc_area":
        return [
            f"A {higher} rating means present. A present case counts only if it is located.",
            *lines,
        ]
    if analysis.endpoint != "area":
        call = (
            f"The {higher} rating"
            if spec.threshold is None
            else f"A rating of {spec.threshold:g} or {higher}"
        )
        return [f"{call} is a positive call.", *lines]
    return [
        f"A {higher} rating means present. Areas are trapezoidal, and a single reader's has its "
        "interval on the logit scale.",
        *lines,
        "A mean curve averages the readers' true-positive fractions at each false-positive one.",
        "Fits are binormal, by maximum likelihood. A table with no finite fit keeps its "
        "trapezoidal area, and is left out of the means in the table consensus.",
        "The consensus is the readers' median rating; the lower and the higher are averaged.",
    ]
