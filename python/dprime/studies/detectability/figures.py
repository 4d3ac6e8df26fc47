"""The mean difference images, d' by size and dose, contrasts, and the comparisons."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle
from scipy.ndimage import gaussian_filter

from dprime._support.arguments import Array
from dprime.report import figures, words
from dprime.report.figures import MOST_PANELS, Plot
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability import search_figures
from dprime.studies.study import Findings


def draw(spec: DetectabilitySpec, findings: Findings) -> Iterator[Plot]:
    tables = findings.tables
    if "comparisons" in tables:
        yield _comparisons(spec, tables["comparisons"])
    yield from (search_figures.draw if spec.search else _at_known_places)(spec, findings)
    if not (spec.search and spec.inserted):
        yield _close_ups(spec, findings)
    if not spec.inserted:
        yield _contrasts(tables["targets"])


def _at_known_places(spec: DetectabilitySpec, findings: Findings) -> Iterator[Plot]:
    table = findings.tables["detectability"]
    yield _by_size(spec, table, "d_prime")
    if "threshold" in table:
        yield _by_size(spec, table.dropna(subset="threshold"), "threshold")
    if table["dose"].nunique() > 1:
        yield _by_dose(spec, table)
    if findings.tables["targets"]["top"].notna().any():
        yield _pictures(spec, findings)


def _labels(table: pd.DataFrame, column: str = "set") -> "pd.Series[str]":
    return table[column] + table["dose"].map(lambda d: "" if np.isnan(d) else f", dose {d:g}")


def _by_size(spec: DetectabilitySpec, table: pd.DataFrame, value: str) -> Plot:
    in_mm = table["diameter_mm"].notna().all()
    size, unit = ("diameter_mm", "mm") if in_mm else ("diameter", "pixels")
    limits = ["low", "high"] if value == "d_prime" else ["threshold_low", "threshold_high"]
    names = list(dict.fromkeys(table["set"]))
    aside = table["set"].map(names.index) - (len(names) - 1) / 2
    table = table.assign(x=table[size] * (1 + 0.025 * aside))
    table = table.assign(observer=table["observer"].map(words.observer_label))
    figure, panels = figures.panel_each(table, _labels(table, "observer"), share=True)
    for axes, rows in panels:
        figures.curves(axes, rows, "set", ["x", value, *limits], names, linestyle=":")
        axes.set_xlabel(f"Target diameter ({unit})")
        axes.set_ylabel("d'" if value == "d_prime" else f"Contrast at d' = {spec.criterion:g}")
    figures.legend_below(figure)
    if value == "d_prime":
        caption = f"d' by target size, with {spec.confidence:.0%} intervals."
        return Plot("d-prime-by-size", caption, figure)
    for axes, _ in panels:
        figures.log_axes(axes, x_ticks=sorted(set(table[size].round(2))))
    return Plot("contrast-detail", "The contrast-detail diagram of the inserted signals.", figure)


def _by_dose(spec: DetectabilitySpec, table: pd.DataFrame) -> Plot:
    observer, names = spec.observers[0].name, list(dict.fromkeys(table["set"]))
    aside = 0.015 * table["set"].map(names.index) * table["dose"].max()
    own = table.assign(x=table["dose"] + aside)[table["observer"] == observer]
    figure, panels = figures.panel_each(own, own["target"], columns=4, size=(2.4, 2.5), share=True)
    for axes, rows in panels:
        figures.curves(axes, rows, "set", ("x", "d_prime", "low", "high"), names, linestyle=":")
        axes.set(xlabel="Dose", ylabel="d'")
    figures.legend_below(figure)
    return Plot("d-prime-by-dose", f"d' by dose, for {words.the_observer(observer)}.", figure)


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
    beside.set_ticks(places, list(rows["verdict"]))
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
    look: figures.Look = {"fill": False, "color": figures.colour(4), "linewidth": 0.8}
    axes.add_patch(Rectangle((left - 0.5, top - 0.5), side, side, linestyle=style, **look))


def _subject(spec: DetectabilitySpec) -> str:
    what = "absent image" if spec.inserted else "present image less the mean absent one"
    return f"mean {what}, smoothed over a quarter of a diameter"


def _pictures(spec: DetectabilitySpec, findings: Findings) -> Plot:
    table = findings.tables["targets"]
    figure, panels = figures.panel_each(table, _labels(table), size=(2.8, 3.2))
    for index, (axes, rows) in enumerate(panels):
        picture = _smoothed(findings.arrays[f"picture_{index}"], rows["diameter"].min())
        boxes = rows[["top", "left", "region"]].dropna().to_numpy(int)
        _show(
            axes,
            picture,
            np.concatenate([picture[t : t + n, c : c + n].ravel() for t, c, n in boxes]),
        )
        for box in boxes:
            _outline(axes, *box)
        for top, left, side in findings.arrays.get(f"spare_{index}", ()):
            _outline(axes, top, left, side, ":")
    caption = f"The {_subject(spec)}, with the regions, and any further absent ones (dotted)."
    return Plot("regions", caption, figure)


def _close_ups(spec: DetectabilitySpec, findings: Findings) -> Plot:
    """A target that has its own place in each image is shown aligned."""
    table = findings.tables["targets"]
    each = len(table) // len(spec.sets)
    # Of a dose series, each method's highest dose shows the targets best.
    best = table[~(table["dose"] < table.groupby("set")["dose"].transform("max"))]
    rows = best.head(max(each, MOST_PANELS // each * each))
    figure, panels = figures.panels(len(rows), columns=4, size=(2.3, 2.6))
    for axes, index, label, row in zip(
        panels, rows.index, _labels(rows), rows.to_dict("records"), strict=True
    ):
        number, side = index // each, row["region"]
        picture = region = _smoothed(
            findings.arrays[f"region_{number}_{index % each}"], row["diameter"]
        )
        top, left, center = 0, 0, ((side - 1) / 2,) * 2
        if not (np.isnan(row["top"]) or spec.volumetric):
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
        axes.set_title(f"{label}\n{row['target']}")
    return Plot("targets", f"Each target (dotted) in its region, on the {_subject(spec)}.", figure)


def _contrasts(table: pd.DataFrame) -> Plot:
    names = list(dict.fromkeys(table["target"]))
    groups = list(table.groupby(_labels(table), sort=False))
    figure, (axes,) = figures.panels(1, size=(min(9, 4.4 + 0.4 * len(names)), 3.0))
    axes.axhline(0, color="0.8", linewidth=0.8)
    places = np.arange(len(names))
    if (nominal := groups[0][1]["nominal_contrast"]).notna().any():
        axes.hlines(nominal, places - 0.4, places + 0.4, color="0.2", label="Nominal")
    for index, (label, rows) in enumerate(groups):
        x = places + 0.7 * ((index + 0.5) / len(groups) - 0.5)
        look = figures.series(index, label)
        figures.error_bars(
            axes, x, *rows[["measured_contrast", "low", "high"]].to_numpy().T, **look
        )
    axes.set_xticks(places, names, rotation=0 if len(names) < 7 else 60)
    axes.set(xlabel="Target", ylabel="Contrast")
    figures.legend_below(figure, 4)
    return Plot("contrast", "Each target's measured contrast beside the nominal one.", figure)
