"""The counterparts of figures 3 and 4 of Burgess and Judy (2007), and the course of the trials."""

from collections.abc import Iterator

import pandas as pd

from dprime.report import figures
from dprime.report.figures import Plot
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.studies.contrast_detail.figures import background_name, slopes
from dprime.studies.experiment import WHO
from dprime.studies.forced_choice.layout import with_pool_named
from dprime.studies.study import Findings

_MODELS = (
    ("hotelling", "_-", "Hotelling"),
    ("ideal", "_:", "Ideal"),
    ("hotelling_same_stimuli", "x", "Hotelling on the same stimuli"),
)


def draw(spec: ForcedChoiceSpec, findings: Findings) -> Iterator[Plot]:
    tables = findings.tables
    if "thresholds" in tables and len(fitted := tables["thresholds"].query("status == 'ok'")):
        fitted = with_pool_named(fitted)
        readers = list(dict.fromkeys(fitted["reader"]))
        yield _diagrams(spec, fitted, readers)
        if fitted["efficiency_hotelling"].notna().any():
            yield _efficiency(spec, fitted, readers)
        if "slopes" in tables and spec.power_law:
            yield slopes(
                with_pool_named(tables["slopes"]), "reader", "The readers' slopes", readers
            )
    yield _course(tables["trials"])


def _diagrams(spec: ForcedChoiceSpec, table: pd.DataFrame, readers: list[str]) -> Plot:
    titles = table["beta"].map(background_name)
    figure, panels = figures.panel_each(table, titles, size=(2.9, 2.9), share=True)
    for axes, rows in panels:
        for column, style, label in _MODELS:
            if len(model := rows.dropna(subset=column).sort_values("diameter")):
                axes.plot(model["diameter"], model[column], style, color="0.3", label=label)
        if len(model := rows[rows["hotelling_low"] < rows["hotelling_high"]]):
            values = model[["diameter", "hotelling", "hotelling_low", "hotelling_high"]].to_numpy()
            figures.error_bars(axes, *values.T, color="0.75", marker="none", elinewidth=5, zorder=0)
        columns = "diameter", "threshold", "low", "high"
        figures.curves(axes, rows, "reader", columns, readers, linestyle="--")
        axes.set(xlabel="Signal diameter (pixels)", ylabel="Threshold amplitude")
    for axes, _ in panels:
        figures.log_axes(axes, x_ticks=sorted(spec.signal.diameters))
    figures.legend_below(figure)
    caption = "The readers' thresholds, with intervals, beside the models'."
    if (table["hotelling_low"] < table["hotelling_high"]).any():
        caption += " Grey bars are the intervals of the Hotelling threshold."
    return Plot("contrast-detail", caption, figure)


def _efficiency(spec: ForcedChoiceSpec, table: pd.DataFrame, readers: list[str]) -> Plot:
    titles = table["beta"].map(background_name)
    figure, panels = figures.panel_each(table, titles, size=(2.9, 2.3), share=True)
    for axes, rows in panels:
        columns = "diameter", "efficiency_hotelling", "efficiency_low", "efficiency_high"
        figures.curves(axes, rows, "reader", columns, readers)
        axes.set(xlabel="Signal diameter (pixels)", ylabel="Efficiency")
        figures.log_x(axes, sorted(spec.signal.diameters))
    axes.set_ylim(0, max(1, 1.3 * table["efficiency_hotelling"].max()))
    figures.legend_below(figure)
    return Plot("efficiency", "Efficiency against the Hotelling observer.", figure)


def _course(trials: pd.DataFrame) -> Plot:
    groups = list(trials.groupby(WHO))[:6]
    figure, panels = figures.panels(len(groups), columns=2, size=(4.4, 2.1))
    for axes, ((_, reader), every) in zip(panels, groups, strict=True):
        rows = every.head(768)
        wrong = rows[~rows["correct"]]
        axes.step(rows["number"], rows["amplitude"], where="mid", color=figures.colour(0))
        axes.plot(wrong["number"], wrong["amplitude"], "x", color=figures.colour(1), markersize=3)
        axes.set(title=str(reader), xlabel="Trial", ylabel="Amplitude")
    return Plot(
        "trials", "The amplitudes of each reader's first trials. Crosses are errors.", figure
    )
