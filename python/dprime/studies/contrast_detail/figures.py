"""Sample fields, contrast-detail diagrams, and slope against exponent."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dprime.contrast_detail import predicted_slope
from dprime.report import figures, words
from dprime.report.figures import Plot
from dprime.specs.kinds.contrast_detail import ContrastDetailSpec
from dprime.studies.study import Findings

_TITLES = {"ideal": "Ideal", "hotelling": "Channelized Hotelling", "npw": "Non-prewhitening"}


def draw(spec: ContrastDetailSpec, findings: Findings) -> Iterator[Plot]:
    tables, method = findings.tables, "simulated" if spec.fields else "exact"
    yield _diagrams(spec, tables["thresholds"].replace(np.inf, np.nan))
    if len(tables["slopes"]) and spec.power_law:
        rows = tables["slopes"][tables["slopes"]["method"] == method]
        names = _titles(rows)
        yield slopes(rows.assign(name=names), "name", f"The {method} slopes", [*names.unique()])
    yield _fields(spec, findings)
    if "channels" in tables:
        yield _search(tables["channels"], spec.channels.width_key)


def background_name(beta: float) -> str:
    return "Your background" if pd.isna(beta) else f"β = {beta:g}"


def slopes(table: pd.DataFrame, by: str, subject: str, names: list[str]) -> Plot:
    figure, (axes,) = figures.panels(1, size=(4.4, 3.2))
    ends = [table["beta"].min() - 0.15, table["beta"].max() + 0.15]
    theory = [predicted_slope(beta) for beta in ends]
    axes.plot(ends, theory, "--", color="0.35", label="Theory, (β - 2) / 2", zorder=1)
    figures.curves(axes, table, by, ("beta", "slope", "low", "high"), names, fillstyle="none")
    axes.set(xlabel="Power-law exponent β", ylabel="Contrast-detail slope")
    figures.legend_below(figure)
    return Plot("slopes", f"{subject} of the diagrams against β, beside theory.", figure)


def _titles(table: pd.DataFrame) -> "pd.Series[str]":
    return table["observer"].replace(_TITLES)


def _diagrams(spec: ContrastDetailSpec, table: pd.DataFrame) -> Plot:
    table = table.assign(background=table["beta"].map(background_name))
    names = list(dict.fromkeys(table["background"]))
    table = table.sort_values("observer", key=lambda names: names == "npw", kind="stable")
    figure, panels = figures.panel_each(table, _titles(table), size=(2.9, 3.1))
    for axes, rows in panels:
        exact, simulated = (rows[rows["method"] == each] for each in ("exact", "simulated"))
        columns = "diameter", "threshold", "low", "high"
        figures.curves(axes, exact, "background", columns, names, linestyle="-", marker=None)
        figures.curves(axes, simulated, "background", columns, names)
        axes.set_xlabel("Signal diameter (pixels)")
        if rows["efficiency"].min() > 0.5:  # near enough to be compared on one scale
            axes.sharey(panels[0][0])
    for axes, _ in panels:
        figures.log_axes(axes, x_ticks=sorted(spec.signal.diameters))
    panels[0][0].set_ylabel(f"Threshold amplitude (d' = {spec.criterion:g})")
    figures.legend_below(figure)
    caption = "Contrast-detail diagrams. Lines are exact; points are simulated, with intervals."
    return Plot("contrast-detail", caption, figure)


def _fields(spec: ContrastDetailSpec, findings: Findings) -> Plot:
    fields = findings.arrays["fields"][:10]
    diameter = sorted(spec.signal.diameters)[(len(spec.signal.diameters) - 1) // 2]
    signal, table = spec.signal.image(fields.shape[1:], diameter), findings.tables["thresholds"]
    name = spec.observers[0].name if spec.observers else "hotelling"
    rows = table[(table["observer"] == name) & (table["diameter"] == diameter)]
    reach = 3 * float(np.median(fields.std(axis=(1, 2))))
    figure, panels = figures.panels(len(fields), columns=5, size=(1.75, 1.7))
    thresholds = rows.drop_duplicates("beta")[["beta", "threshold"]].replace(np.inf, 0).to_numpy()
    for axes, field, (beta, threshold) in zip(panels, fields, thresholds, strict=False):
        shown = field + 5 * threshold * signal
        image = figures.show_image(axes, shown - shown.mean(), background_name(beta), -reach, reach)
        image.set_interpolation("nearest")  # or the SVG would hold more pixels than it can show
    caption = (
        f"A field of each background, on one grey scale. A signal of diameter {diameter:g} lies at "
        f"the centre, at five times the threshold of {words.the_observer(name)}."
    )
    return Plot("fields", caption, figure)


def _search(table: pd.DataFrame, key: str) -> Plot:
    figure, (axes,) = figures.panels(1, size=(4.4, 3.0))
    means = table[table["method"] == "exact"].pivot_table("efficiency", "width", "count")
    for index, count in enumerate(means):
        axes.plot(means.index, means[count], **figures.series(index, f"{count} channels"))
    axes.set(xlabel=f"Channel {key.replace('_', ' in ')}", ylabel="Efficiency against the ideal")
    axes.legend()
    return Plot(
        "channels", "Exact efficiency of each set of channels, averaged over conditions.", figure
    )
