"""The counterparts of figures 5 to 7 of Judy and Swensson (1987)."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dprime.report import figures
from dprime.report.figures import Plot
from dprime.specs.kinds.rating import RatingSpec
from dprime.studies.study import Findings

_WHO = {False: "Readers", True: "Simulated readers"}


def draw(spec: RatingSpec, findings: Findings) -> Iterator[Plot]:
    yield _against_level(spec, findings, slope=False)
    yield _against_level(spec, findings, slope=True)
    if "panel" in findings.tables:
        yield _curves(spec.observer.name, findings)


def _against_level(spec: RatingSpec, findings: Findings, *, slope: bool) -> Plot:
    figure, panels = figures.panels(len(spec.filters), size=(4.0, 3.2), share=True)
    models = findings.tables["model"].replace([np.inf, -np.inf], np.nan).sort_values("level")
    panel = findings.tables.get("panel", pd.DataFrame(columns=["filter", "simulated"]))
    for axes, name in zip(panels, spec.filters, strict=True):
        model = models[models["filter"] == name]
        lines = {"sd_ratio": "SD ratio"} if slope else {"snr_a": "SNR_a", "d_a": "d_a"}
        for (column, label), style in zip(lines.items(), ("-", "--"), strict=False):
            axes.plot(
                model["level"], model[column], f".{style}", color="0.3", label=f"Model's {label}"
            )
        for simulated, rows in panel[panel["filter"] == name].groupby("simulated"):
            who, colour = _WHO[bool(simulated)], figures.colour(bool(simulated))
            if slope:
                factor = np.exp(rows["log_slope_se"])
                values = rows["slope"], rows["slope"] / factor, rows["slope"] * factor
            else:
                values = rows["d_a"], rows["d_a"] - rows["d_a_se"], rows["d_a"] + rows["d_a_se"]
            figures.error_bars(axes, rows["level"], *values, color=colour, label=who)
            joint = rows["consensus_slope" if slope else "consensus_d_a"]
            look: figures.Look = {"color": colour, "markerfacecolor": "none", "markersize": 6}
            axes.plot(rows["level"], joint, "s", label=f"{who}' consensus", **look)
        axes.set(title=name, xlabel="Window level", ylabel="ROC slope" if slope else "d_a")
        if slope:
            axes.set_ylim(0.05, 10)
            figures.log_axes(axes)
    figures.legend_below(figure, 4)
    what = "ROC slope" if slope else "d_a"
    caption = f"{what} against level. Bars are one standard error; what is not finite is left out."
    return Plot("slope" if slope else "detectability", caption, figure)


def _curves(name: str, findings: Findings) -> Plot:
    panel, points = findings.tables["panel"], findings.tables["points"]
    panel = panel[panel["simulated"] == panel["simulated"].min()]  # people, if there are any
    who = _WHO[bool(panel["simulated"].iloc[0])]
    # The filter that the window harms most shows the asymmetry best.
    areas = findings.tables["model"].merge(panel[["filter", "level"]])
    sets = panel[panel["filter"] == areas["filter"].iloc[areas["area"].argmin()]].sort_values(
        "level"
    )
    chosen = pd.concat([sets.tail(3), sets.head(3)[::-1]]).drop_duplicates("level")
    figure, panels = figures.panels(len(chosen), size=(2.8, 2.9))
    for axes, row in zip(panels, chosen.to_dict("records"), strict=True):
        figures.roc_axes(axes, f"{row['filter']}, level {row['level']:g}")
        own = points[(points["filter"] == row["filter"]) & (points["level"] == row["level"])]
        model = own[own["source"] == name]
        axes.plot(model["fpf"], model["tpf"], color="0.3", label=name)
        if math.isfinite(row["d_a"]):
            a = row["d_a"] * math.sqrt((1 + row["slope"] ** 2) / 2)
            figures.binormal_curve(
                axes, a, row["slope"], color=figures.colour(0), label=f"{who}' average"
            )
        for source, face in (("lower consensus", "none"), ("higher consensus", None)):
            rated = own[(own["source"] == source) & (own["simulated"] == row["simulated"])][1:-1]
            look: figures.Look = {"color": figures.colour(1), "markerfacecolor": face}
            axes.plot(rated["fpf"], rated["tpf"], "o", label=source.capitalize(), **look)
    figures.legend_below(figure, 4)
    return Plot("roc", f"{who} over the model's ROC curve, at the extreme levels.", figure)
