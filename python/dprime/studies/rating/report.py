"""The sheets, and the counterparts of figures 5 to 7 of Judy and Swensson (1987)."""

import math
from collections.abc import Iterator

import pandas as pd

from dprime.report import figures, words
from dprime.report.charts import Chart, Series, X, Y
from dprime.report.figures import Look, Plot
from dprime.report.sheets import (
    INTERVAL,
    STATUS,
    Column,
    Sheet,
)
from dprime.specs.kinds.rating import RatingSpec
from dprime.studies.experiment import WHO
from dprime.studies.reporting import (
    INTERNAL_NOISE,
    LEVEL,
    PANEL,
    PANEL_KIND,
    PROGRESS,
    READER,
    READER_FITS,
    TRIALS,
    filter_label,
)
from dprime.studies.study import Findings

_PANELS = {False: "Readers", True: "Simulated readers"}


def sheets(spec: RatingSpec, findings: Findings) -> Iterator[Sheet]:
    which = [*filter_label(spec), LEVEL]
    yield Sheet(
        "progress",
        "Readers against the model",
        [
            *(*PROGRESS, Column("Sets finished", "sets"), Column("Mean ROC area", "area")),
            Column("The model's on the same sets", "model_area"),
            *(Column("Difference", "difference", INTERVAL), STATUS),
        ],
    )
    yield Sheet("panel", "The panel in each set", [PANEL_KIND, *which, *PANEL])
    area = Column("ROC area", "area", INTERVAL)
    yield Sheet("readers", "Each reader in each set", [READER, *which, area, *READER_FITS])
    indices = {"area": "ROC area", "d_a": "d_a", "snr_a": "SNR_a", "sd_ratio": "SD ratio"}
    measured = [Column(heading, key) for key, heading in indices.items()]
    yield Sheet("model", "The model in each set", [*which, *measured, STATUS])
    yield Sheet("points", "The operating points of the readers' consensus and the model")
    yield INTERNAL_NOISE
    yield TRIALS


def draw(spec: RatingSpec, findings: Findings) -> Iterator[Plot | Chart]:
    if len(spec.windows.levels) == 1:
        yield _areas(spec, findings)
    else:
        yield from _by_level(spec, findings)
    if "panel" in findings.tables:
        yield _curves(spec, findings)


def _areas(spec: RatingSpec, findings: Findings) -> Chart:
    model = findings.tables["model"].assign(reader="Model")
    series, names = [Series(model, "area", INTERVAL, look={"color": "0.3"})], ["Model"]
    if (readers := findings.tables.get("readers")) is not None:
        series.append(Series(readers, "area", INTERVAL, look={"color": figures.colour(0)}))
        names = list(dict.fromkeys([*names, *readers["reader"]]))
    return Chart(
        "detectability",
        "The ROC area of the model and each reader, with intervals. The grey line is chance.",
        X("reader", "Reader", categories=names),
        Y("ROC area", rule=0.5),
        series,
        panels=None if spec.images else "filter",
        size=(min(9, 2.5 + 0.6 * len(names)), 3.2),
        share=True,
    )


def _by_level(spec: RatingSpec, findings: Findings) -> Iterator[Chart]:
    tables = findings.tables
    d_a = [_model(findings, "snr_a", "SNR_a", "-"), _model(findings, "d_a", "d_a", "--")]
    slope = [_model(findings, "sd_ratio", "SD ratio", "-")]
    if "panel" in tables:
        readers = tables["readers"].sort_values(WHO)
        readers = readers.assign(d_a=readers["d_a"].fillna(readers["empirical_d_a"]))
        thin: Look = {"linestyle": "-", "linewidth": 0.6, "markersize": 3}
        d_a += [Series(readers, "d_a", by=WHO, look=thin), *_means(tables["panel"], "d_a")]
        slope += [Series(readers, "b", by=WHO, look=thin), *_means(tables["panel"], "slope")]
    yield _against_level(spec, "detectability", Y("d_a"), d_a)
    yield _against_level(spec, "slope", Y("ROC slope", log=True), slope)


def _against_level(spec: RatingSpec, name: str, y: Y, series: list[Series]) -> Chart:
    caption = (
        f"{y.label} against level, for each reader and the model. A mean's bar is one standard "
        "error."
    )
    x, panels = X("level", "Window level"), None if spec.images else "filter"
    return Chart(name, caption, x, y, series, panels=panels, size=(4.0, 3.2), share=True)


def _model(findings: Findings, column: str, name: str, line: str) -> Series:
    look = {"color": "0.3", "marker": ".", "linestyle": line}
    return Series(findings.tables["model"], column, label=f"Model's {name}", look=look)


def _means(panel: pd.DataFrame, column: str) -> Iterator[Series]:
    several = panel.groupby(["filter", "simulated"])["readers"].transform("max") > 1
    for simulated, rows in panel[several].groupby("simulated"):
        who, limits = _PANELS[bool(simulated)], (f"{column}_less_se", f"{column}_plus_se")
        look: Look = {"color": "0.55" if simulated else "black"}
        hollow = look | {"marker": "s", "markerfacecolor": "none", "markersize": 6}
        yield Series(rows, f"consensus_{column}", label=f"{who}' consensus", look=hollow)
        yield Series(rows, column, limits, label=f"{who}' mean", look=look)


def _curves(spec: RatingSpec, findings: Findings) -> Plot:
    panel, points = findings.tables["panel"], findings.tables["points"]
    panel = panel[panel["simulated"] == panel["simulated"].min()]  # people, if there are any
    who = _PANELS[bool(panel["simulated"].iloc[0])]
    # The filter that the window harms most shows the asymmetry best.
    areas = findings.tables["model"].merge(panel[["filter", "level"]])
    harmed = areas["filter"].iloc[areas["area"].argmin()]
    sets = panel[panel["filter"] == harmed].sort_values("level")
    chosen = pd.concat([sets.tail(3), sets.head(3)[::-1]]).drop_duplicates("level")
    figure, panels = figures.panels(len(chosen), size=(2.8, 2.9))
    for axes, row in zip(panels, chosen.to_dict("records"), strict=True):
        level = f"level {row['level']:g}"
        figures.roc_axes(axes, words.capital(level if spec.images else f"{row['filter']}, {level}"))
        own = points[(points["filter"] == row["filter"]) & (points["level"] == row["level"])]
        model = own[own["source"] == spec.observer.name]
        axes.plot(model["fpf"], model["tpf"], color="0.3", label="Model")
        if math.isfinite(row["d_a"]):
            figures.binormal_curve(
                axes, row["a"], row["slope"], color=figures.colour(0), label=f"{who}' average"
            )
        for source, face in (("lower consensus", "none"), ("higher consensus", None)):
            rated = own[(own["source"] == source) & (own["simulated"] == row["simulated"])][1:-1]
            look: Look = {"color": figures.colour(1), "markerfacecolor": face}
            axes.plot(rated["fpf"], rated["tpf"], "o", label=source.capitalize(), **look)
    figures.legend_below(figure)
    return Plot("roc", f"{who} over the model's ROC curve, at the extreme levels.", figure)
