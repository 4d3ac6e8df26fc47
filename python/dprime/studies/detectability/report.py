"""The sheets, the comparisons, d' by size and dose, a search's curves, and the pictures."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle
from scipy.ndimage import gaussian_filter

from dprime._statistics.sums import robust_sd
from dprime._support.arguments import Array
from dprime.report import figures, words
from dprime.report.charts import Chart, Series, X, Y
from dprime.report.figures import MOST_PANELS, Look, Plot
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
from dprime.studies.detectability.sentences import label, margin_text
from dprime.studies.study import Findings, records

_SUBTRACTED = {True: "taken off", False: "flat"}
_TARGET, _DOSE = Label("Target", "target"), Label("Dose", "dose")
_STRENGTH = Label("Strength", "strength")
_FALSE_MARKS = {"lroc": "False-positive fraction", "efroc": "1 - exp(-false marks an image)"}
_DOTTED, _LINE = {"linestyle": ":"}, {"linestyle": "-", "marker": "none"}
_MOST_SHOWN, _SHOWN_SDS = 6, 4


def sheets(spec: DetectabilitySpec, findings: Findings) -> Iterator[Sheet]:
    where = [Label("Set", "set"), _STRENGTH, _DOSE] if len(spec.sets) > 1 else [_DOSE]
    pair = [*where, Label("Against", "reference"), OBSERVER]
    outcome = [VERDICT, STATUS]
    needed = Column("Images needed in each class", "images_needed")
    note = (
        f"The margin is {margin_text(spec)}. The images needed would decide a comparison with "
        f"{words.percent(spec.power)} power."
    )
    yield Sheet("verdicts", "Verdicts over all targets", [*pair, *outcome, needed], note)
    measure = "area" if spec.by_area else "d'"
    difference = Column(f"Difference in {measure}", "difference", INTERVAL)
    in_area = Column("Difference in ROC area", "area_difference", limits_of("area"))
    erasure = Column("Erasure not excluded", "unseen_erasure", as_percent=True)
    compared = [*pair, _TARGET, difference, in_area, *outcome, erasure, needed]
    yield Sheet("comparisons", "Comparisons", compared, _assumption(findings))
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
            *(*where, _TARGET, Column("Row", "row"), Column("Column", "column")),
            Column("Diameter (pixels)", "diameter"),
            Column("Nominal contrast (pixel value)", "nominal_contrast"),
            Column("Measured contrast (pixel value)", "measured_contrast", INTERVAL),
            Column("Contrast kept", "contrast_kept", INTERVAL, as_percent=True),
        ],
    )
    yield Sheet(
        "unseen",
        "Where the classes differ most, for targets that no set shows",
        [*where, _TARGET, Column("Row", "row"), Column("Column", "column")],
    )
    yield Sheet("outliers", "Images whose mean or SD is unusual")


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
        yield _before_and_after(spec, findings)
    if "comparisons" in tables:
        yield _comparisons(spec, tables["comparisons"])
    if spec.search:
        yield _curves(spec, tables["curves"])
        yield _marks(spec, findings)
    else:
        yield from _by_size(spec, tables["detectability"])
        if tables["detectability"]["dose"].nunique() > 1:
            yield _by_dose(spec.observers[0].name, tables["detectability"])
        if tables["targets"]["top"].notna().any():
            yield _pictures(spec, findings)
    if spec.map:
        yield _maps(spec, findings)
    if not (spec.from_twins or (spec.search and spec.inserted)):
        yield _close_ups(spec, findings)
    if not spec.inserted:
        yield _contrasts(tables["targets"])


def _suffix(table: pd.DataFrame, key: str) -> "pd.Series[str] | str":
    if key not in table:
        return ""
    return table[key].map(lambda value: "" if np.isnan(value) else f", {key} {value:g}")


def _labels(table: pd.DataFrame) -> "pd.Series[str]":
    return table["set"] + _suffix(table, "strength") + _suffix(table, "dose")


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


def _before_and_after(spec: DetectabilitySpec, findings: Findings) -> Plot:
    """The most conspicuous target at the highest dose. Each row has the reference's grey scale."""
    table = findings.tables["targets"]
    targets = len(table) // len(spec.sets)
    shown = int((table["diameter"] * table["nominal_contrast"].abs())[:targets].argmax())
    rows = table.iloc[shown::targets]
    rows = rows[~(rows["dose"] < rows["dose"].max())].head(_MOST_SHOWN)
    pictures = [findings.arrays[f"region_{index // targets}_{shown}"] for index in rows.index]
    figure, panels = figures.panels(2 * len(rows), columns=len(rows), size=(1.6, 1.8))
    scales = [(each.min(), each.max()) for each in pictures[0]]
    for n, row in enumerate(rows.to_dict("records")):
        title = label(row | {"dose": math.nan}).replace(" at strength", "\nat strength")
        figures.show_image(panels[n], pictures[n][0], title, *scales[0])
        kept = f"{row['contrast_kept']:.0%} kept"
        figures.show_image(panels[len(rows) + n], pictures[n][1], kept, *scales[1])
    caption = (
        f"{words.capital(words.the_target(rows['target'].iloc[0]))} in one scan (above), and the "
        "mean difference that it makes to each set's output (below)."
    )
    return Plot("before-and-after", caption, figure)


def _by_size(spec: DetectabilitySpec, table: pd.DataFrame) -> Iterator[Chart]:
    in_mm = table["diameter_mm"].notna().all()
    size, unit = ("diameter_mm", "mm") if in_mm else ("diameter", "pixels")
    table = table.assign(observer=table["observer"].map(words.observer_label))
    contrasts = table.groupby(["diameter"])["contrast"].nunique().max() > 1
    titles = (
        table["observer"]
        + _suffix(table, "dose")
        + (_suffix(table, "contrast") if contrasts else "")
    )
    table = table.assign(title=titles, set=table["set"] + _suffix(table, "strength"))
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
    table = table.assign(set=table["set"] + _suffix(table, "strength"))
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
    table, nominal = table.assign(set=_labels(table)), table.drop_duplicates("target")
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
    axes.set_yticks(places, _labels(rows) + " against " + rows["reference"] + ": " + rows["target"])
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


def _show(axes: Axes, picture: Array, within: Array) -> None:
    """On labelled axes, and on the grey scale of the values `within` the regions."""
    middle = float(np.median(within))
    reach = float(np.percentile(np.abs(within - middle), 99.9)) or 1
    axes.imshow(picture, vmin=middle - reach, vmax=middle + reach, interpolation="none")
    # A colour bar takes as long to draw as its panel.
    digits = max(0, 1 - math.floor(math.log10(reach)))
    scale = f"Black is {middle - reach:z.{digits}f} and white {middle + reach:z.{digits}f}"
    axes.set(xlabel=f"Column\n{scale}", ylabel="Row")
    axes.locator_params(nbins=3, integer=True)


def _smoothed(picture: Array, diameter: float) -> Array:
    return np.asarray(gaussian_filter(np.nan_to_num(picture, posinf=0, neginf=0), diameter / 4))


def _outline(axes: Axes, top: float, left: float, side: float, style: str = "-") -> None:
    look: Look = {"fill": False, "color": figures.colour(4), "linewidth": 0.8}
    axes.add_patch(Rectangle((left - 0.5, top - 0.5), side, side, linestyle=style, **look))


def _subject(spec: DetectabilitySpec) -> str:
    what = "absent image" if spec.inserted else "present image less the mean absent one"
    return f"mean {what}, smoothed over a quarter of a diameter"


def _pictures(spec: DetectabilitySpec, findings: Findings) -> Plot:
    table = findings.tables["targets"]
    table = table.assign(number=np.arange(len(table)) // (len(table) // len(spec.sets)))
    table = table[[findings.arrays[f"picture_{index}"].size > 0 for index in table["number"]]]
    figure, panels = figures.panel_each(table, _labels(table), size=(2.8, 3.2))
    for axes, rows in panels:
        index = rows["number"].iloc[0]
        picture = _smoothed(findings.arrays[f"picture_{index}"], rows["diameter"].min())
        boxes = rows[["top", "left", "region"]].dropna().to_numpy(int)
        within = [picture[top : top + n, left : left + n].ravel() for top, left, n in boxes]
        _show(axes, picture, np.concatenate(within))
        for box in boxes:
            _outline(axes, *box)
        for top, left, side in findings.arrays.get(f"spare_{index}", ()):
            _outline(axes, top, left, side, ":")
    caption = f"The {_subject(spec)}, with the regions, and any further absent ones (dotted)."
    return Plot("regions", caption, figure)


def _maps(spec: DetectabilitySpec, findings: Findings) -> Plot:
    sets = spec.sets[:MOST_PANELS]
    maps = [findings.arrays[f"map_{index}"] for index in range(len(sets))]
    # Beside a scan's blank corners, d' is far higher than anywhere that matters.
    top = 2 * max((float(np.nanmedian(own)) for own in maps if np.isfinite(own).any()), default=1)
    figure, panels = figures.panels(len(sets), size=(3.1, 2.9))
    for axes, images, own in zip(panels, sets, maps, strict=True):
        shown = axes.imshow(own, "viridis", vmin=0, vmax=top, interpolation="none")
        axes.set(title=images.label, xlabel="Column", ylabel="Row")
    figure.colorbar(shown, ax=panels, label="d'", extend="max")
    target = words.the_target(findings.tables["targets"]["target"].iloc[0])
    caption = (
        f"The d' of {target} at every place, for {words.the_observer(spec.observers[0].name)}. It "
        "is inserted into the finished absent images, so the map shows their noise, and not what a "
        "method does to a lesion. Few images make it mottled."
    )
    return Plot("map", caption, figure)


def _close_ups(spec: DetectabilitySpec, findings: Findings) -> Plot:
    """A target that has its own place in each image is shown aligned."""
    table = findings.tables["targets"]
    targets = len(table) // len(spec.sets)
    of_volumes = "slice_step" in findings.arrays
    # Of a dose series, each method's highest dose shows the targets best.
    best = table[~(table["dose"] < table.groupby("set")["dose"].transform("max"))]
    rows = best.head(max(targets, MOST_PANELS // targets * targets))
    figure, panels = figures.panels(len(rows), columns=4, size=(2.3, 2.6))
    for axes, index, title, row in zip(
        panels, rows.index, _labels(rows), rows.to_dict("records"), strict=True
    ):
        number, side = index // targets, row["region"]
        picture = region = _smoothed(
            findings.arrays[f"region_{number}_{index % targets}"], row["diameter"]
        )
        top, left, center = 0, 0, ((side - 1) / 2,) * 2
        if not (np.isnan(row["top"]) or of_volumes):
            picture = _smoothed(findings.arrays[f"picture_{number}"], row["diameter"])
            top, left, center = row["top"], row["left"], (row["column"], row["row"])
        _show(axes, picture, region)
        _outline(axes, top, left, side)
        axes.add_patch(
            Circle(center, row["diameter"] / 2, fill=False, color=figures.colour(5), linestyle=":")
        )
        beyond = 0.5 + (side / 2 if picture is not region else 0)
        axes.set(
            xlim=(left - beyond, left + side + beyond - 1),
            ylim=(top + side + beyond - 1, top - beyond),
        )
        axes.set_title(f"{title}\n{row['target']}")
    return Plot("targets", f"Each target (dotted) in its region, on the {_subject(spec)}.", figure)


def _marks(spec: DetectabilitySpec, findings: Findings) -> Plot:
    first, sets = findings.tables["search"].iloc[0], spec.sets[:3]
    marks = findings.tables["marks"].merge(
        findings.tables["search"].head(1)[["target", "observer"]]
    )
    count = max(len(findings.arrays[f"examples_{index}"]) for index in range(len(sets)))
    figure, panels = figures.panels(count * len(sets), columns=count, size=(2.3, 2.4))
    for axes in panels:
        axes.set_axis_off()
    for index, images in enumerate(sets):
        examples, origin = findings.arrays[f"examples_{index}"], findings.arrays[f"origin_{index}"]
        own = marks[marks.apply(label, axis=1) == images.label]
        middle = np.median(examples)  # air in the corners must not set the greys
        reach = _SHOWN_SDS * float(robust_sd(examples.ravel() - middle)) or np.ptp(examples)
        low, high = middle - reach, middle + reach
        numbers = findings.arrays[f"example_numbers_{index}"]
        for axes, image, number in zip(panels[index * count :], examples, numbers, strict=False):
            rows = own[own["image"] == number]
            title = f"{images.label}\nimage {number}" if len(spec.sets) > 1 else f"Image {number}"
            figures.show_image(axes, image, title, low, high)
            for y, x in rows[["row", "column"]].to_numpy() - origin:
                axes.add_patch(
                    Circle((x, y), 2 * first["radius"], fill=False, color=figures.colour(5))
                )
            y, x = rows[["mark_row", "mark_column"]].to_numpy()[0] - origin
            axes.plot(x, y, "+", color=figures.colour(4), markersize=7)
    caption = (
        f"Some present images of {words.the_target(first['target'])}. A circle of twice the "
        f"radius lies around each signal, and the cross is the highest mark of "
        f"{words.the_observer(first['observer'])}."
    )
    return Plot("marks", caption, figure)
