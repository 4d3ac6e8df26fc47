"""The sheets, and the charts of the comparisons, of d', and of a search."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from dprime.report import figures, words
from dprime.report.charts import Chart, Series, X, Y
from dprime.report.figures import Look, Plot
from dprime.report.sheets import (
    INTERVAL,
    OBSERVER,
    STATUS,
    VERDICT,
    Column,
    Label,
    Sheet,
    limits_of,
)
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability import pictures
from dprime.studies.detectability.headlines import MOST_IMAGES
from dprime.studies.detectability.sentences import label, labels, margin_text, suffix
from dprime.studies.study import Findings, records

_SUBTRACTED = {True: "taken off", False: "flat"}
_TARGET, _DOSE = Label("Target", "target"), Label("Dose", "dose")
_PLACE = Column("Slice", "slice"), Column("Row", "row"), Column("Column", "column")
_STRENGTH = Label("Strength", "strength")
_FALSE_MARKS = {"lroc": "False-positive fraction", "efroc": "1 - exp(-false marks an image)"}
_DOTTED, _LINE = {"linestyle": ":"}, {"linestyle": "-", "marker": "none"}


def sheets(spec: DetectabilitySpec, findings: Findings) -> Iterator[Sheet]:
    where = [Label("Set", "set"), _STRENGTH, _DOSE] if len(spec.sets) > 1 else [_DOSE]
    pair = [*where, Label("Against", "reference"), OBSERVER]
    outcome = [VERDICT, STATUS]
    needed = Column("Images needed in each class", "images_needed")
    note = (
        f"The margin is {margin_text(spec)}. So many images in each class would decide a "
        f"comparison with {words.percent(spec.power)} power. Over {MOST_IMAGES:,} are left out."
    )
    rank = [Column("Rank", "rank")] if len({each.name for each in spec.sets}) > 2 else []
    columns = [*pair, *outcome, *rank, needed]
    yield Sheet(
        "verdicts", "Verdicts over all targets", columns, note, _practical(findings, "verdicts")
    )
    measure = "area" if spec.by_area else "d'"
    difference = Column(f"Difference in {measure}", "difference", INTERVAL)
    in_area = Column("Difference in ROC area", "area_difference", limits_of("area"))
    erasure = Column("Erasure not excluded", "unseen_erasure", as_percent=True)
    compared = [*pair, _TARGET, difference, in_area, *outcome, erasure, needed]
    yield Sheet(
        "comparisons",
        "Comparisons",
        compared,
        _assumption(findings),
        _practical(findings, "comparisons"),
    )
    yield Sheet(
        "best_strength",
        "The best strength, over all targets",
        [
            *(*pair[:1], Column("Best strength", "strength"), *pair[2:]),
            Column(f"Difference in {measure}", "gain", INTERVAL),
            Label("Strengths that no other beats", "as_good", in_every_row=True),
        ],
        "Each scan is scored at the strength that the other scans choose.",
    )
    yield Sheet(
        "dose_reduction",
        "Dose reduction",
        [
            *(Label("Set", "set"), _STRENGTH, OBSERVER, _TARGET, Label("Reference dose", "dose")),
            Column("Dose saved", "reduction", INTERVAL, as_percent=True),
            STATUS,
        ],
    )
    yield Sheet(
        "search",
        "Search",
        [
            *(*where, _TARGET, OBSERVER, Label("Curve", "endpoint", spelt=str.upper)),
            Column("Area", "area", INTERVAL),
            Column("Signals located", "located", as_percent=True),
            *(STATUS, Label("Radius (pixels)", "radius"), Label("Places searched", "searched")),
            Label("Mean image", "background_subtracted", spelt=_SUBTRACTED.__getitem__),
        ],
    )
    yield Sheet("curves", "The points of each curve")
    yield Sheet("marks", "Each signal, with its image's highest mark")
    present = [] if spec.inserted else [Label("Present images", "present")]
    yield Sheet(
        "detectability",
        "Detectability",
        [
            *(*where, _TARGET, OBSERVER),
            Column("d'", "d_prime", INTERVAL),
            Column("ROC area", "area", limits_of("area")),
            Column(
                f"Contrast at d' = {spec.criterion:g} (pixel value)",
                "threshold",
                limits_of("threshold"),
            ),
            STATUS,
            Label("Absent images", "absent"),
            *present,
        ],
    )
    yield Sheet(
        "targets",
        "Targets",
        [
            *(*where, _TARGET, *_PLACE),
            Column("Diameter (pixels)", "diameter"),
            Column("Nominal contrast (pixel value)", "nominal_contrast"),
            Column("Measured contrast (pixel value)", "measured_contrast", INTERVAL),
            Column("Contrast kept", "contrast_kept", INTERVAL, as_percent=True),
        ],
    )
    yield Sheet(
        "unseen",
        "Where the classes differ most, for targets that are unseen or off their centres",
        [*where, _TARGET, *_PLACE],
    )
    yield Sheet("outliers", "Images whose mean or SD is unusual")


def _practical(findings: Findings, name: str) -> pd.DataFrame | None:
    if (table := findings.tables.get(name)) is None:
        return None
    return table.assign(images_needed=table["images_needed"].where(lambda n: n <= MOST_IMAGES))


def _assumption(findings: Findings) -> str:
    if not records(findings.tables, "comparisons", status="assumes normal"):
        return ""
    return (
        "A verdict that assumes normal responses holds in d', but the ROC area does not confirm "
        "it. The images cannot exclude that a method erases the stated share of the lesions."
    )


def draw(spec: DetectabilitySpec, findings: Findings) -> Iterator[Plot | Chart]:
    tables = findings.tables
    if "best_strength" in tables:
        yield _by_strength(spec, tables["search" if spec.search else "detectability"])
    if spec.from_twins:
        yield pictures.before_and_after(spec, findings)
    if "comparisons" in tables:
        yield _comparisons(spec, tables["comparisons"])
    if spec.search:
        yield _curves(spec, tables["curves"])
        yield pictures.marks(spec, findings)
    else:
        yield from _curves_of_d_prime(spec, tables)
        if spec.volumetric:
            yield pictures.planes(spec, findings)
        elif tables["targets"]["top"].notna().any():
            yield pictures.overview(spec, findings)
    if spec.map:
        yield pictures.maps(spec, findings)
    if not (spec.from_twins or spec.volumetric or (spec.search and spec.inserted)):
        yield pictures.close_ups(spec, findings)
    if not spec.inserted:
        yield _contrasts(tables["targets"])


def _by_strength(spec: DetectabilitySpec, table: pd.DataFrame) -> Chart:
    """At the highest dose. A set without strengths is a band across them."""
    observer = spec.observers[0].name
    rows = table[(table["observer"] == observer) & ~(table["dose"] < table["dose"].max())]
    swept, fixed = rows.dropna(subset="strength"), rows[rows["strength"].isna()]
    ticks = sorted(set(swept["strength"]))
    across = pd.concat([fixed.assign(strength=end) for end in (ticks[0], ticks[-1])])
    y, name = ("area", "The area") if spec.search else ("d_prime", "d'")
    return Chart(
        "by-strength",
        f"{name} by strength, for {words.the_observer(observer)}.",
        X("strength", "Strength", log_ticks=ticks if 0 < 20 * ticks[0] < ticks[-1] else ()),
        Y("Area" if spec.search else "d'"),
        [
            Series(across, y, INTERVAL, by="set", look=_LINE, band=True),
            Series(swept, y, INTERVAL, by="set", look=_DOTTED),
        ],
        panels="target",
    )


def _curves_of_d_prime(
    spec: DetectabilitySpec, tables: Mapping[str, pd.DataFrame]
) -> Iterator[Chart]:
    """The same values are not drawn against size too, if they are against dose or strength."""
    table = tables["detectability"]
    by_size, *diagram = _by_size(spec, table)
    if table["dose"].nunique() > 1:
        yield _by_dose(spec.observers[0].name, table)
    elif len(table) > 1 and "best_strength" not in tables:
        yield by_size
    yield from diagram


def _by_size(spec: DetectabilitySpec, table: pd.DataFrame) -> Iterator[Chart]:
    in_mm = table["diameter_mm"].notna().all()
    size, unit = ("diameter_mm", "mm") if in_mm else ("diameter", "pixels")
    table = table.assign(observer=table["observer"].map(words.observer_label))
    contrasts = table.groupby(["diameter"])["contrast"].nunique().max() > 1
    titles = (
        table["observer"] + suffix(table, "dose") + (suffix(table, "contrast") if contrasts else "")
    )
    table = table.assign(title=titles, set=table["set"] + suffix(table, "strength"))
    x = X(size, f"Target diameter ({unit})", staggered=True)
    yield Chart(
        "d-prime-by-size",
        f"d' by target size, with {spec.confidence:.0%} intervals.",
        x,
        Y("d'"),
        [Series(table, "d_prime", INTERVAL, by="set", look=_DOTTED)],
        panels="title",
        share=True,
    )
    if "threshold" in table:
        rows = table.dropna(subset="threshold")
        yield Chart(
            "contrast-detail",
            "The contrast-detail diagram of the inserted signals.",
            replace(x, log_ticks=sorted(set(rows[size].round(2)))),
            Y(f"Contrast at d' = {spec.criterion:g}", log=True),
            [Series(rows, "threshold", limits_of("threshold"), by="set", look=_DOTTED)],
            panels="title",
            share=True,
        )


def _by_dose(observer: str, table: pd.DataFrame) -> Chart:
    table = table.assign(set=table["set"] + suffix(table, "strength"))
    return Chart(
        "d-prime-by-dose",
        f"d' by dose, for {words.the_observer(observer)}.",
        X("dose", "Dose", staggered=True),
        Y("d'"),
        [Series(table[table["observer"] == observer], "d_prime", INTERVAL, by="set", look=_DOTTED)],
        panels="target",
        size=(2.4, 2.5),
        columns=4,
        share=True,
    )


def _contrasts(table: pd.DataFrame) -> Chart:
    table, nominal = table.assign(set=labels(table)), table.drop_duplicates("target")
    across = {"color": "0.2", "marker": "none", "xerr": 0.4, "elinewidth": 1.2}
    return Chart(
        "contrast",
        "Each target's measured contrast beside the nominal one.",
        X("target", "Target", categories=list(nominal["target"]), staggered=True),
        Y("Contrast", rule=0),
        [
            Series(nominal, "nominal_contrast", label="Nominal", look=across),
            Series(table, "measured_contrast", INTERVAL, by="set"),
        ],
        size=(min(9, 4.4 + 0.4 * len(nominal)), 3.0),
    )


def _curves(spec: DetectabilitySpec, table: pd.DataFrame) -> Chart:
    titles = table["target"] + ", " + table["observer"].map(words.observer_label)
    rows = table.assign(set=table.apply(label, axis=1), title=titles)
    look: Look = dict(_LINE)
    if len(spec.sets) == 1:
        look["label"] = None
    x_labels = dict(zip(titles, table["endpoint"].map(_FALSE_MARKS), strict=True))
    kinds = words.listed([endpoint.upper() for endpoint in table["endpoint"].unique()])
    return Chart(
        "curves",
        f"The {kinds} curves. Each area is that under its curve.",
        X("fpf", x_labels, ends=(-0.02, 1.02)),
        Y("Fraction of signals found", ends=(-0.02, 1.02)),
        [Series(rows, "tpf", by="set", look=look)],
        panels="title",
        size=(3, 3),
    )


def _comparisons(spec: DetectabilitySpec, table: pd.DataFrame) -> Plot:
    rows = table[table["observer"] == spec.observers[0].name].head(60)
    figure, (axes,) = figures.panels(1, size=(8, 0.8 + 0.22 * len(rows)))
    places = np.arange(len(rows))
    axes.axvline(0, color="0.6", linewidth=0.8)
    axes.axvline(
        -(spec.margin_area or spec.margin), color=figures.colour(1), linestyle="--", linewidth=1
    )
    axes.hlines(places, rows["low"], rows["high"], color=figures.colour(0))
    axes.plot(rows["difference"], places, "o", color=figures.colour(0))
    axes.set_yticks(places, labels(rows) + " against " + rows["reference"] + ": " + rows["target"])
    measure = "area" if spec.by_area else "d'"
    axes.set(xlabel=f"Difference in {measure}", ylim=(len(rows) - 0.4, -0.6))
    beside = axes.secondary_yaxis("right")
    assumed = rows["status"] == "assumes normal"
    beside.set_ticks(places, list(rows["verdict"].mask(assumed, rows["verdict"] + ", if normal")))
    caption = (
        f"Differences for {words.the_observer(spec.observers[0].name)}. The dashed line is the "
        "margin."
    )
    return Plot("comparisons", caption, figure)
