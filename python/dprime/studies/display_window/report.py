"""The sheets, the counterparts of figures 4 to 7 of Judy and Swensson (1987), and the map."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dprime.report import figures, words
from dprime.report.charts import Chart, Series, X, Y
from dprime.report.figures import Plot
from dprime.report.sheets import (
    STATUS,
    Column,
    Label,
    Sheet,
    limits_of,
)
from dprime.specs.kinds.display_window import DisplayWindowSpec
from dprime.studies.reporting import (
    LEVEL,
    filter_label,
)
from dprime.studies.study import Findings

_LEVELS = X("level", "Window level")


def sheets(spec: DisplayWindowSpec, findings: Findings) -> Iterator[Sheet]:
    which, width = filter_label(spec), Label("Window width", "width")
    yield Sheet(
        "best_window",
        "The best window for a lesion at threshold",
        [
            *(*which, Column("Level", "level"), Column("Width", "width"), Column("d_a", "d_a")),
            *(Column("Lowest safe level", "lowest_level"), Column("Highest", "highest_level")),
            *(Column("Narrowest safe width", "narrowest"), Column("Widest", "widest"), STATUS),
        ],
        f"A safe window keeps {words.percent(spec.share)} of the best d_a.",
    )
    yield Sheet(
        "ranges",
        f"The levels that keep {words.percent(spec.share)} of the unwindowed d_a",
        [
            *(*which, width),
            Column("Lowest level", "lowest_level"),
            Column("Highest level", "highest_level"),
            Column("Most that a level keeps", "best_share", as_percent=True),
            Column("Static noise that it tolerates", "tolerated_static"),
            STATUS,
        ],
        "Levels and widths are in pixel values.",
    )
    yield Sheet(
        "images",
        "The images without a window",
        [
            *which,
            Column("d_a", "unwindowed_d_a", limits_of("unwindowed_d_a")),
            Column("Noise SD (pixel value)", "pixel_sd"),
            Column("Correlation of adjacent pixels", "adjacent_correlation"),
            Column("Lesion's minimum (pixel value)", "lesion_minimum"),
            *(Column("Present sites", "present"), Column("Absent sites", "absent")),
        ],
    )
    indices = {"d_a": "d_a", "snr_a": "SNR_a", "sd_ratio": "SD ratio"}
    measured = [Column(heading, key, limits_of(key)) for key, heading in indices.items()]
    yield Sheet("detectability", "Each window level", [*which, width, LEVEL, *measured, STATUS])
    yield Sheet("map", "Every level at every width")
    yield Sheet("windows", "The same for a lesion at threshold")


def draw(spec: DisplayWindowSpec, findings: Findings) -> Iterator[Plot | Chart]:
    table, names = findings.tables["detectability"], list(findings.tables["images"]["filter"])
    if "best_window" in findings.tables:
        yield _safe_windows(findings.tables["windows"])
    yield _detectability(table)
    if "best_window" not in findings.tables:
        caption = f"What each window keeps. Dots mark those that keep {spec.share:.0%}."
        yield Plot("map", caption, _map(findings.tables["map"], "Share of the unwindowed d_a"))
    yield _examples(spec, findings, names)
    yield _sd_ratio(table)
    yield _roc(spec, findings, names)


def _band(table: pd.DataFrame, column: str, label: str | None, index: int = 0) -> Series:
    look = {"color": figures.colour(index), "marker": ".", "linestyle": ("-", "--")[index]}
    return Series(table, column, limits_of(column), label=label, look=look, band=True)


def _detectability(table: pd.DataFrame) -> Chart:
    separated, look = table[table["d_a"] == np.inf], {"color": figures.colour(0), "marker": "^"}
    negative = (table[["d_a", "d_a_low", "snr_a", "snr_a_low"]] < 0).to_numpy().any()
    return Chart(
        "detectability",
        "The observer against window level, with intervals.",
        _LEVELS,
        Y("Detectability", ends=(None if negative else 0, None)),
        [
            _band(table, "d_a", "d_a, from the ROC area"),
            _band(table, "snr_a", "SNR_a", 1),
            Series(separated, "d_a_low", label="Lower limit of an infinite d_a", look=look),
        ],
        panels="filter",
        size=(3.7, 2.9),
        share=True,
    )


def _sd_ratio(table: pd.DataFrame) -> Chart:
    return Chart(
        "sd-ratio",
        "The SD ratio of the scores, which predicts the ROC slope.",
        _LEVELS,
        Y("SD absent / SD present", log=True, rule=1),
        [_band(table, "sd_ratio", None)],
        panels="filter",
        size=(3.7, 2.6),
    )


def _at(levels: Sequence[float], shares: Sequence[float]) -> list[float]:
    ordered = sorted(levels)
    return sorted({ordered[round(share * (len(ordered) - 1))] for share in shares})


def _examples(spec: DisplayWindowSpec, findings: Findings, names: list[str]) -> Plot:
    levels = _at(spec.windows.levels, (0.11, 0.555, 0.78))
    figure, panels = figures.panels(len(names) * len(levels), columns=len(levels), size=(2.3, 2.4))
    for place, axes in enumerate(panels):
        index, level = place // len(levels), levels[place % len(levels)]
        shown = spec.windows.window(level).apply(findings.arrays[f"images_{index}"][0])
        figures.show_image(axes, shown, f"{names[index]}, level {level:g}", 0, 255, cmap="gray")
    return Plot("examples", f"One image in windows {spec.windows.width:g} wide.", figure)


def _roc(spec: DisplayWindowSpec, findings: Findings, names: list[str]) -> Plot:
    levels = sorted(spec.windows.levels)
    figure, panels = figures.panels(2 * len(names), columns=4, size=(2.45, 2.6))
    for place, axes in enumerate(panels):
        index, high = divmod(place, 2)
        figures.roc_axes(axes, f"{names[index]}, {('lowest', 'highest')[high]} levels")
        for order, level in enumerate(levels[::-1][:4] if high else levels[:4]):
            points = findings.arrays[f"roc_{index}"][spec.windows.levels.index(level)]
            axes.plot(*points, color=figures.colour(order), label=f"{level:g}")
        axes.legend(loc="lower right")
    return Plot("roc", "ROC curves at the extreme levels. Straight parts are tied scores.", figure)


def _safe_windows(table: pd.DataFrame) -> Plot:
    share = table["d_a"] / table.groupby("filter")["d_a"].transform("max")
    figure = _map(table.assign(share=share, keeps=table["safe"]), "Share of the best d_a")
    return Plot(
        "safe-windows", "What a lesion at threshold keeps. Dots mark the safe windows.", figure
    )


def _map(table: pd.DataFrame, meaning: str) -> Figure:
    figure, panels = figures.panel_each(table, table["filter"], size=(4.0, 2.7))
    for axes, rows in panels:
        shares, keeps = (
            rows.pivot(index="width", columns="level", values=v) for v in ("share", "keeps")
        )
        levels, heights = shares.columns.to_numpy(), np.arange(len(shares))
        mesh = axes.pcolormesh(
            levels, heights, shares.clip(upper=1), vmin=0, vmax=1, cmap="viridis", shading="nearest"
        )
        down, across = np.nonzero(keeps.to_numpy(bool))
        axes.plot(levels[across], down, ".", color="black", markersize=3)
        axes.set_yticks(heights, [f"{width:g}" for width in shares.index])
        axes.set(xlabel="Window level", ylabel="Window width")
    figure.colorbar(mesh, ax=figure.axes, label=meaning)
    return figure
