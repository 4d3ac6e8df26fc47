"""The counterparts of figures 4 to 7 of Judy and Swensson (1987), and the map of windows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from dprime.report import figures
from dprime.report.figures import Plot
from dprime.specs.kinds.display_window import DisplayWindowSpec
from dprime.studies.study import Findings


def draw(spec: DisplayWindowSpec, findings: Findings) -> Iterator[Plot]:
    table, names = findings.tables["detectability"], list(findings.tables["images"]["filter"])
    yield _detectability(table)
    yield _map(spec, findings.tables["map"])
    yield _examples(spec, findings, names)
    yield _sd_ratio(table)
    yield _roc(spec, findings, names)


def _band(axes: Axes, rows: pd.DataFrame, column: str, label: str, index: int) -> None:
    rows = rows.sort_values("level")
    finite = rows.replace([np.inf, -np.inf], np.nan)
    colour = figures.colour(index)
    axes.plot(rows["level"], finite[column], (".-", ".--")[index], color=colour, label=label)
    limits = finite[f"{column}_low"], finite[f"{column}_high"]
    axes.fill_between(rows["level"], *limits, color=colour, alpha=0.2, linewidth=0)
    axes.set_xlabel("Window level")


def _detectability(table: pd.DataFrame) -> Plot:
    figure, panels = figures.panel_each(table, table["filter"], size=(3.7, 2.9), share=True)
    for axes, rows in panels:
        _band(axes, rows, "d_a", "d_a, from the ROC area", 0)
        _band(axes, rows, "snr_a", "SNR_a", 1)
        if len(bounded := rows[rows["d_a"] == np.inf]):
            label = "Lower limit of an infinite d_a"
            axes.plot(
                bounded["level"], bounded["d_a_low"], "^", color=figures.colour(0), label=label
            )
    panels[0][0].set(ylabel="Detectability", ylim=(min(0, axes.get_ylim()[0]), None))
    figures.legend_below(figure)
    return Plot("detectability", "The observer against window level, with intervals.", figure)


def _sd_ratio(table: pd.DataFrame) -> Plot:
    figure, panels = figures.panel_each(table, table["filter"], size=(3.7, 2.6))
    for axes, rows in panels:
        axes.axhline(1, color="0.8", linewidth=0.8)
        _band(axes, rows, "sd_ratio", "SD ratio", 0)
        axes.set(ylabel="SD absent / SD present", ylim=(0.1, 5))
        figures.log_axes(axes)
    caption = (
        "The SD ratio of the scores, which predicts the ROC slope. Ratios below 0.1 are cut off."
    )
    return Plot("sd-ratio", caption, figure)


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


def _map(spec: DisplayWindowSpec, table: pd.DataFrame) -> Plot:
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
    figure.colorbar(mesh, ax=figure.axes, label="Share of the unwindowed d_a")
    return Plot(
        "map", f"What each window keeps. Dots mark those that keep {spec.share:.0%}.", figure
    )
