"""The findings and conventions, in words."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from dprime.report import words
from dprime.roc import Mrmc
from dprime.specs.kinds.roc import RocSpec
from dprime.studies.roc.rows import design_row

_MOST_SENTENCES = 20


def measure_name(endpoint: str) -> str:
    return endpoint.replace("_", " ").replace("lroc", "LROC")


def summary(
    spec: RocSpec, found: Mrmc, tables: Mapping[str, pd.DataFrame], unused: Sequence[str]
) -> Iterator[str]:
    measure = measure_name(found.endpoint)
    if found.note:
        yield f"There is no verdict. {found.note}"
    yield from verdicts(found, "Modality", spec.margin)
    for row in found.modalities.head(_MOST_SENTENCES).to_dict("records"):
        mean = f"mean {measure} of {row['readers']} readers" if row["readers"] > 1 else measure
        value = words.with_limits(row[found.endpoint], row["low"], row["high"])
        yield f"In modality {row['modality']}, the {mean} is {value}."
    yield _design(found, unused)
    if "sizing" in tables:
        yield from _sizes(spec, tables["sizing"])


def verdicts(found: Mrmc, noun: str, margin: float | None) -> Iterator[str]:
    """`noun` is what a modality is called."""
    measure = f"the mean {measure_name(found.endpoint)}"
    at_margin = "" if margin is None else f", at a margin of {margin:g}"
    judged = [
        row
        for row in found.differences.to_dict("records")
        if row["status"] in ("ok", "no variance")
    ]
    for row in judged[:_MOST_SENTENCES]:
        pair = f"{noun} {row['second']} against {row['first']}"
        if row["status"] != "ok":
            yield (
                f"{pair} has no test: {measure} differs by {words.number(row['difference'])}, and "
                "nothing varies that could give an error."
            )
            continue
        change = words.with_limits(row["difference"], row["verdict_low"], row["verdict_high"])
        several = len(judged) > 1
        end = "allowing for the number of comparisons" if several else f"with p = {row['p']:.3g}"
        yield f"{pair} is {row['verdict']}{at_margin}: {measure} differs by {change}, {end}."


def _design(found: Mrmc, unused: Sequence[str]) -> str:
    table = found.layout.table
    sentence = (
        "There are {readings:,} readings of {cases:,} cases. The design is: {design}.".format(
            **design_row(found)
        )
    )
    if table.trials and len(np.unique([table.modality, table.reader, table.case], axis=1).T) < len(
        table.case
    ):
        sentence += " A reader's trials of one case are pooled, and count as one case."
    return sentence + f" These columns are not used: {', '.join(unused[:12])}." * bool(unused)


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


def conventions(spec: RocSpec, found: Mrmc) -> list[str]:
    random = "readers and cases" if found.modalities["readers"].max() > 1 else "cases"
    lines = [
        f"Modalities are compared by Obuchowski and Rockette's method with Hillis's degrees of "
        f"freedom and {spec.covariance} covariances, with {random} random.",
        "Each pair has its own variance. Verdicts are against the first modality, with "
        "Bonferroni's allowance for their number.",
        "Readings that are missing are taken to be so whatever the case's difficulty.",
    ]
    if found.layout.table.trials:
        return lines
    higher = "lower" if spec.reverse is True else "higher"
    if found.endpoint == "lroc_area":
        return [
            f"A {higher} rating means present. A present case counts only if it is located.",
            *lines,
        ]
    if found.endpoint != "area":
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
