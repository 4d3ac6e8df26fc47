"""The sheets, contrast-detail diagrams, slope against exponent, and sample fields."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dprime.report import figures, words
from dprime.report.charts import Chart, Series, X, Y
from dprime.report.figures import Plot
from dprime.report.sheets import (
    INTERVAL,
    OBSERVER,
    Column,
    Label,
    Sheet,
    limits_of,
)
from dprime.specs.kinds.contrast_detail import ContrastDetailSpec
from dprime.studies.reporting import (
    BETA,
    DIAMETER,
    SLOPES,
    background_name,
    slopes_chart,
)
from dprime.studies.study import Findings

_TITLES = {"ideal": "Ideal", "hotelling": "Channelized Hotelling", "npw": "Non-prewhitening"}
_COMPARABLE_EFFICIENCY = 0.5  # above this, an observer's thresholds fit on the ideal one's scale


def sheets(spec: ContrastDetailSpec, findings: Findings) -> Iterator[Sheet]:
    slopes = findings.tables["slopes"].sort_values(["observer", "method"], kind="stable")
    yield Sheet(
        "slopes",
        "Slopes",
        [OBSERVER, Label("Method", "method"), BETA, *SLOPES, Column("In matched noise", "matched")],
        rows=slopes,
    )
    table, keys = findings.tables["thresholds"], ["observer", "beta", "diameter"]
    exact, simulated = (table[table["method"] == method] for method in ("exact", "simulated"))
    rows = exact.merge(simulated, "outer", keys, suffixes=("_exact", ""))
    yield Sheet(
        "thresholds",
        "Thresholds",
        [
            *(OBSERVER, BETA, DIAMETER),
            Column("Exact threshold (pixel value)", "threshold_exact"),
            Column("Measured threshold (pixel value)", "threshold", INTERVAL),
            Column("Efficiency", "efficiency", as_percent=True),
        ],
        findings.conventions[0],
        rows.assign(efficiency=rows["efficiency_exact"].fillna(rows["efficiency"])),
    )
    yield Sheet(
        "matched",
        "The backgrounds beside noise of the same spectrum",
        [
            *(OBSERVER, DIAMETER, Column("Threshold on the backgrounds", "threshold")),
            *(Column("In matched noise", "matched"), Column("Ratio", "ratio", INTERVAL)),
        ],
    )
    yield Sheet(
        "spectrum",
        "The power law that fits the backgrounds",
        [Column("β", "beta", limits_of("beta")), Column("k", "k", limits_of("k"))],
    )
    if "channels" in findings.tables:
        yield Sheet(
            "channels",
            "The channels that were tried",
            [
                Label(f"Width ({spec.channels.width_key.removeprefix('width_')})", "width"),
                Label("Channels", "count"),
                Column("Mean efficiency", "mean_efficiency", as_percent=True),
            ],
            rows=_tried(findings),
        )


def _tried(findings: Findings) -> pd.DataFrame:
    """A row for each set of channels."""
    exact = findings.tables["channels"].query("method == 'exact'")
    return exact.drop_duplicates(["width", "count"]).sort_values(["width", "count"])


def draw(spec: ContrastDetailSpec, findings: Findings) -> Iterator[Plot | Chart]:
    tables, method = findings.tables, "simulated" if spec.fields else "exact"
    yield _diagrams(spec, tables["thresholds"], tables.get("matched"))
    if len(tables["slopes"]) and spec.power_law:
        rows = tables["slopes"][tables["slopes"]["method"] == method]
        yield slopes_chart(_titled(rows), "title", f"The {method} slopes")
    yield _fields(spec, findings)
    if "channels" in tables:
        yield _search(_tried(findings), spec.channels.width_key)


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(title=table["observer"].replace(_TITLES))


def _diagrams(spec: ContrastDetailSpec, table: pd.DataFrame, matched: pd.DataFrame | None) -> Chart:
    table = _titled(table).assign(background=table["beta"].map(background_name))
    table = table.sort_values("observer", key=lambda names: names == "npw", kind="stable")
    exact, simulated = (table[table["method"] == method] for method in ("exact", "simulated"))
    least = table.groupby("title")["efficiency"].min()
    caption = (
        "Lines are exact; points are simulated, with intervals."
        if len(exact)
        else "The bars are intervals."
    )
    if matched is not None:
        exact = _titled(matched).assign(threshold=matched["matched"], background="Matched noise")
        caption = "Points are on your backgrounds, with intervals; lines are in matched noise."
    mark = "none" if len(spec.signal.diameters) > 1 else "_"  # one point makes no line
    level = "in a search" if spec.search else f"(d' = {spec.criterion:g})"
    return Chart(
        "contrast-detail",
        f"Contrast-detail diagrams. {caption}",
        X("diameter", "Signal diameter (pixels)", log_ticks=sorted(spec.signal.diameters)),
        Y(f"Threshold amplitude {level}", log=True),
        [
            Series(exact, "threshold", by="background", look={"linestyle": "-", "marker": mark}),
            Series(simulated, "threshold", INTERVAL, by="background"),
        ],
        panels="title",
        size=(2.9, 3.1),
        same_y=set(least.index[least > _COMPARABLE_EFFICIENCY]),
    )


def _fields(spec: ContrastDetailSpec, findings: Findings) -> Plot:
    fields = findings.arrays["fields"][:10]
    signal, diameter = findings.arrays["signal"], float(findings.arrays["signal_diameter"])
    table = findings.tables["thresholds"]
    name = spec.observers[0].name if spec.observers else "hotelling"
    rows = table[(table["observer"] == name) & (table["diameter"] == diameter)]
    rows = rows.drop_duplicates("beta").replace(np.inf, 0)
    each = list(zip(map(background_name, rows["beta"]), fields, rows["threshold"], strict=False))
    if "matched_field" in findings.arrays:
        each.append(("Matched noise", findings.arrays["matched_field"], each[0][2]))
    reach = 3 * float(np.median([field.std() for _, field, _ in each]))
    figure, panels = figures.panels(len(each), columns=5, size=(1.75, 1.7))
    for axes, (title, field, threshold) in zip(panels, each, strict=True):
        shown = field + 5 * threshold * signal
        image = figures.show_image(axes, shown - shown.mean(), title, -reach, reach)
        image.set_interpolation("nearest")  # or the SVG would hold more pixels than it can show
    caption = (
        f"A field of each background, on one grey scale. A signal of diameter {diameter:g} lies at "
        f"the centre, at five times the threshold of {words.the_observer(name)}."
    )
    return Plot("fields", caption, figure)


def _search(tried: pd.DataFrame, key: str) -> Chart:
    rows = tried.assign(channels=tried["count"].astype(str) + " channels")
    return Chart(
        "channels",
        "Exact efficiency of each set of channels, averaged over conditions.",
        X("width", f"Channel {key.replace('_', ' in ')}"),
        Y("Efficiency against the ideal"),
        [Series(rows, "mean_efficiency", by="channels", look={"linestyle": "-"})],
        size=(4.4, 3.0),
    )
