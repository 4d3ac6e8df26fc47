"""The sheets, the counterparts of figures 3 and 4 of Burgess and Judy (2007), and the trials."""

from collections.abc import Iterator

import pandas as pd

from dprime.report import figures
from dprime.report.charts import Chart, Series, X, Y
from dprime.report.figures import Plot
from dprime.report.sheets import (
    INTERVAL,
    STATUS,
    Column,
    Sheet,
    limits_of,
)
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.studies.experiment import WHO
from dprime.studies.reporting import (
    BETA,
    DIAMETER,
    INTERNAL_NOISE,
    PROGRESS,
    READER,
    SLOPES,
    TRIALS,
    background_name,
    slopes_chart,
)
from dprime.studies.study import Findings

_EFFICIENCY = Column("Efficiency", "efficiency_hotelling", limits_of("efficiency"), as_percent=True)
_MODELS = (
    ("hotelling", "Hotelling", {"marker": "_", "linestyle": "-"}),
    ("ideal", "Ideal", {"marker": "_", "linestyle": ":"}),
    ("hotelling_same_stimuli", "Hotelling on the same stimuli", {"marker": "x"}),
)


def _with_pool_named(table: pd.DataFrame) -> pd.DataFrame:
    """So that the pool is not taken for a person who calls themselves "all readers"."""
    named = table.assign(reader=table["reader"].mask(table["pooled"], "People together (pooled)"))
    return named.sort_values(["simulated", "pooled", "reader"], kind="stable")


def sheets(spec: ForcedChoiceSpec, findings: Findings) -> Iterator[Sheet]:
    named = {
        name: _with_pool_named(table)
        for name, table in findings.tables.items()
        if "pooled" in table
    }
    yield Sheet(
        "progress",
        "Readers",
        [
            *(*PROGRESS, Column("Correct", "correct", as_percent=True)),
            *(Column("Conditions with an efficiency", "conditions"), _EFFICIENCY),
            Column("Last block's threshold over the first's", "ratio", limits_of("ratio")),
        ],
        "Efficiency is against the Hotelling observer. Both ratios are geometric means.",
    )
    yield Sheet("slopes", "Slopes", [READER, BETA, *SLOPES], rows=named.get("slopes"))
    yield Sheet(
        "thresholds",
        "Thresholds",
        [
            *(READER, BETA, DIAMETER, Column("Trials", "trials")),
            Column("Threshold (pixel value)", "threshold", INTERVAL),
            Column("Hotelling threshold (pixel value)", "hotelling", limits_of("hotelling")),
            *(Column("The same with the reader's noise", "fitted"), _EFFICIENCY, STATUS),
        ],
        f"A threshold is the amplitude at d' = {spec.procedure.criterion:g}.",
        named.get("thresholds"),
    )
    yield Sheet("learning", "The last data block's threshold over the first's, in each condition")
    yield INTERNAL_NOISE
    yield TRIALS


def draw(spec: ForcedChoiceSpec, findings: Findings) -> Iterator[Plot | Chart]:
    tables = findings.tables
    if "thresholds" in tables and len(fitted := tables["thresholds"].query("status == 'ok'")):
        fitted = _with_pool_named(fitted).assign(background=fitted["beta"].map(background_name))
        x = X("diameter", "Signal diameter (pixels)", log_ticks=sorted(spec.signal.diameters))
        yield _diagrams(x, fitted)
        if fitted["efficiency_hotelling"].notna().any():
            yield _efficiency(x, fitted)
        if "slopes" in tables and spec.power_law:
            slopes, readers = _with_pool_named(tables["slopes"]), list(fitted["reader"].unique())
            yield slopes_chart(slopes, "reader", "The readers' slopes", readers)
    yield _course(tables["trials"])


def _diagrams(x: X, table: pd.DataFrame) -> Chart:
    caption = "The readers' thresholds, with intervals, beside the models'."
    series = [
        Series(table, column, label=label, look=look | {"color": "0.3"})
        for column, label, look in _MODELS
    ]
    if len(uncertain := table[table["hotelling_low"] < table["hotelling_high"]]):
        bars = {"color": "0.75", "marker": "none", "elinewidth": 5, "zorder": 0}
        series.append(Series(uncertain, "hotelling", limits_of("hotelling"), look=bars))
        caption += " Grey bars are the intervals of the Hotelling threshold."
    series.append(Series(table, "threshold", INTERVAL, by="reader", look={"linestyle": "--"}))
    y = Y("Threshold amplitude", log=True)
    return Chart(
        "contrast-detail", caption, x, y, series, panels="background", size=(2.9, 2.9), share=True
    )


def _efficiency(x: X, table: pd.DataFrame) -> Chart:
    return Chart(
        "efficiency",
        "Efficiency against the Hotelling observer.",
        x,
        Y("Efficiency", ends=(0, None)),
        [Series(table, "efficiency_hotelling", limits_of("efficiency"), by="reader")],
        panels="background",
        size=(2.9, 2.3),
        share=True,
    )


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
