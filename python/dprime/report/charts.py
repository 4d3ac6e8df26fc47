"""Series of points with their limits against x, in panels: described as data, and drawn here."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from dprime.report import figures, words
from dprime.report.figures import MOST_PANELS, Look, Plot

# How far staggered series stand apart, so that their bars can be told from each other.
_SHARE_OF_A_CATEGORY, _STEP_IN_RATIO, _STEP_OF_LARGEST_X = 0.7, 0.025, 0.015
_MOST_HORIZONTAL_NAMES = 4
_DIGIT_INCHES, _MARGIN_INCHES = 0.08, 0.9


@dataclass(frozen=True, eq=False)
class Series:
    """The column `y` of `rows`, with the two columns of its `limits` as bars, or as a `band`.

    With `by`, there is a series for each value of those columns, in a colour of its own and
    labelled with the last of them. `notes` is a column of texts to put beside the points.
    """

    rows: pd.DataFrame
    y: str
    limits: Sequence[str] = ()
    _: KW_ONLY
    by: str | Sequence[str] = ()
    label: str | None = None
    look: Look = field(default_factory=dict)
    band: bool = False
    notes: str | None = None


@dataclass(frozen=True)
class X:
    """`label` may differ by panel. The axis is logarithmic with `log_ticks`."""

    column: str
    label: str | Mapping[str, str]
    _: KW_ONLY
    ends: tuple[float | None, float | None] = (None, None)
    log_ticks: Sequence[float] = ()
    categories: Sequence[str] = ()
    staggered: bool = False


@dataclass(frozen=True)
class Y:
    """`rule` is the height of a grey line. `shade` is the label and the top of a grey area."""

    label: str
    _: KW_ONLY
    ends: tuple[float | None, float | None] = (None, None)
    log: bool = False
    rule: float | None = None
    shade: tuple[str, float] | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    """There is a panel for each value of the column `panels`, which is its title.

    `share` gives all the panels the same axes, and `same_y` gives those that it names one y axis.
    `colours` lists the labels in the order of their colours, where several figures must agree.
    """

    name: str
    caption: str
    x: X
    y: Y
    series: Sequence[Series]
    _: KW_ONLY
    panels: str | None = None
    size: tuple[float, float] = (2.9, 2.7)
    columns: int = 3
    share: bool = False
    same_y: Collection[str] = ()
    colours: Sequence[str] = ()


def plot_of(chart: Chart) -> Plot:
    titles = [""]
    if chart.panels:
        every = (title for series in chart.series for title in series.rows[chart.panels])
        titles = list(dict.fromkeys(every))[:MOST_PANELS]
    figure, panels = figures.panels(
        len(titles), columns=chart.columns, size=chart.size, share=chart.share
    )
    placed = list(_placed(chart.x, list(_single_series(chart))))
    for axes, title in zip(panels, titles, strict=True):
        _draw_guides(axes, chart.y)
        for series in placed:
            rows = series.rows[series.rows[chart.panels] == title] if chart.panels else series.rows
            if rows[series.y].notna().any():
                _draw_series(axes, series, rows, chart.x.column)
    alike = [axes for axes, title in zip(panels, titles, strict=True) if title in chart.same_y]
    for axes in alike[1:]:
        axes.sharey(alike[0])
    for axes, title in zip(panels, titles, strict=True):  # only now are shared ranges known
        axes.set_title(title)
        _set_x(axes, chart.x, title, figure.get_figwidth() / min(chart.columns, len(panels)))
        _set_y(axes, chart.y)
    for axes in panels[:: chart.columns]:
        axes.set_ylabel(chart.y.label)
    figures.legend_below(figure)
    return Plot(chart.name, chart.caption, figure)


def _single_series(chart: Chart) -> Iterator[Series]:
    """Those that have `by` are split. A value has one colour throughout the chart."""
    places: dict[object, int] = {(label,): place for place, label in enumerate(chart.colours)}
    for series in chart.series:
        if not series.by:
            yield replace(series, look={"label": series.label} | series.look)
            continue
        by = [series.by] if isinstance(series.by, str) else list(series.by)
        for key, rows in series.rows.groupby(by, sort=False):
            look = figures.series(places.setdefault(key, len(places)), key[-1])
            yield replace(series, rows=rows, look=look | series.look)


def _placed(x: X, every: Sequence[Series]) -> Iterator[Series]:
    """With numbers for x. Only series that have limits are staggered."""
    barred = [series for series in every if series.limits and x.staggered]
    for series in every:
        values = series.rows[x.column]
        steps = barred.index(series) - (len(barred) - 1) / 2 if series in barred else 0
        if x.categories:
            step = _SHARE_OF_A_CATEGORY / max(1, len(barred))
            values = values.map(x.categories.index) + steps * step
        elif steps and x.log_ticks:
            values = values * (1 + _STEP_IN_RATIO) ** steps
        elif steps:
            largest = max(other.rows[x.column].max() for other in barred)
            values = values + steps * _STEP_OF_LARGEST_X * largest
        yield replace(series, rows=series.rows.assign(**{x.column: values}))


def _draw_guides(axes: Axes, y: Y) -> None:
    if y.rule is not None:
        axes.axhline(y.rule, color="0.8", linewidth=0.8)
    if y.shade:
        axes.axhspan(0, y.shade[1], color="0.9", label=y.shade[0])


def _draw_series(axes: Axes, series: Series, rows: pd.DataFrame, x: str) -> None:
    rows = rows.sort_values(x, kind="stable")  # a curve's vertical steps keep their order
    y, *limits = (rows[column].to_numpy(float) for column in (series.y, *series.limits))
    if series.band:
        low, high = np.where(np.isfinite(limits), limits, np.nan)
        axes.fill_between(rows[x], low, high, color=series.look["color"], alpha=0.2, linewidth=0)
        limits = []
    figures.error_bars(axes, rows[x], y, *limits, **series.look)
    if series.notes:
        for text, *at in rows[[series.notes, x, series.y]].dropna().itertuples(index=False):
            axes.annotate(text, (at[0], at[1]), (4, -3), textcoords="offset points", size=7)


def _set_x(axes: Axes, x: X, title: str, width: float) -> None:
    axes.set_xlabel(x.label if isinstance(x.label, str) else x.label[title])
    if x.log_ticks:
        axes.set_xscale("log")
        axes.set_xticks(x.log_ticks, _spaced_labels(x.log_ticks, width))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    elif x.categories:
        axes.set_xticks(range(len(x.categories)), x.categories)
        if len(x.categories) > _MOST_HORIZONTAL_NAMES:
            axes.tick_params("x", rotation=45)
        axes.set_xlim(-0.5, len(x.categories) - 0.5)
    else:
        axes.locator_params("x", nbins=6)
        axes.set_xlim(*x.ends)


def _spaced_labels(ticks: Sequence[float], width: float) -> list[str]:
    """From the highest down, a tick goes without its label if that would touch the last one."""
    logs, labels, edge = np.log(ticks), [""] * len(ticks), np.inf
    places = (logs - logs.min()) / (np.ptp(logs) or 1) * (width - _MARGIN_INCHES)
    for index in np.argsort(-places):
        text = words.number(float(f"{ticks[index]:.3g}"))
        reach = (len(text) + 1) * _DIGIT_INCHES / 2
        if places[index] + reach <= edge:
            labels[index], edge = text, places[index] - reach
    return labels


def _set_y(axes: Axes, y: Y) -> None:
    if y.ends != (None, None):  # setting none would still freeze the linear range
        axes.set_ylim(*y.ends)
    if y.log:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        steps = (1, 1.5, 2, 3, 5, 7) if high < 8 * low else (1, 2, 5) if high < 500 * low else (1,)
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=steps))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(ticker.NullLocator())
