"""The counterparts of figures 5 to 7 of Judy and Swensson (1987)."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dprime import roc
from dprime.report import figures, words
from dprime.report.figures import Plot
from dprime.specs.kinds.rating import RatingSpec
from dprime.studies.experiment import WHO
from dprime.studies.study import Findings

_PANELS = {False: "Readers", True: "Simulated readers"}


def draw(spec: RatingSpec, findings: Findings) -> Iterator[Plot]:
    yield _against_level(spec, findings, slope=False)
    yield _against_level(spec, findings, slope=True)
    if "panel" in findings.tables:
        yield _curves(spec, findings)


def _against_level(spec: RatingSpec, findings: Findings, *, slope: bool) -> Plot:
    figure, panels = figures.panels(len(spec.filters), size=(4.0, 3.2), share=True)
    models = findings.tables["model"].replace([np.inf, -np.inf], np.nan).sort_values("level")
    panel = findings.tables.get("panel", pd.DataFrame(columns=["filter", "simulated", "readers"]))
    readers = list(findings.tables["readers"].groupby(WHO)) if len(panel) else []
    for axes, name in zip(panels, spec.filters, strict=True):
        model = models[models["filter"] == name]
        lines = {"sd_ratio": "SD ratio"} if slope else {"snr_a": "SNR_a", "d_a": "d_a"}
        for (column, label), style in zip(lines.items(), ("-", "--"), strict=False):
            axes.plot(
                model["level"], model[column], f".{style}", color="0.3", label=f"Model's {label}"
            )
        for index, ((_, reader), rows) in enumerate(readers):
            own = rows[rows["filter"] == name].sort_values("level").replace(np.inf, np.nan)
            # Ratings with no finite fit still have an area.
            values = own["b"] if slope else own["d_a"].fillna(own["area"].map(_finite_d_a))
            look: figures.Look = figures.series(index, reader) | {"linewidth": 0.6, "markersize": 3}
            axes.plot(own["level"], values, **look)
        for simulated, rows in panel[panel["filter"] == name].groupby("simulated"):
            if rows["readers"].max() < 2:
                continue
            who, colour = _PANELS[bool(simulated)], ("black", "0.55")[bool(simulated)]
            if slope:
                factor = np.exp(rows["log_slope_se"])
                means = rows["slope"], rows["slope"] / factor, rows["slope"] * factor
            else:
                means = rows["d_a"], rows["d_a"] - rows["d_a_se"], rows["d_a"] + rows["d_a_se"]
            figures.error_bars(axes, rows["level"], *means, color=colour, label=f"{who}' mean")
            joint = rows["consensus_slope" if slope else "consensus_d_a"]
            look = {"color": colour, "markerfacecolor": "none", "markersize": 6}
            axes.plot(rows["level"], joint, "s", label=f"{who}' consensus", **look)
        axes.set(
            title="" if spec.images else name,
            xlabel="Window level",
            ylabel="ROC slope" if slope else "d_a",
        )
        axes.locator_params("x", nbins=6)
        if slope:
            axes.set_ylim(0.05, 10)
            figures.log_axes(axes)
    figures.legend_below(figure, 4)
    what = "ROC slope" if slope else "d_a"
    caption = (
        f"{what} against level, for each reader and the model. A mean's bar is one standard error."
    )
    return Plot("slope" if slope else "detectability", caption, figure)


def _finite_d_a(area: float) -> float:
    return float(roc.d_a_from_area(area)) if 0 < area < 1 else math.nan


def _curves(spec: RatingSpec, findings: Findings) -> Plot:
    panel, points = findings.tables["panel"], findings.tables["points"]
    panel = panel[panel["simulated"] == panel["simulated"].min()]  # people, if there are any
    who = _PANELS[bool(panel["simulated"].iloc[0])]
    # The filter that the window harms most shows the asymmetry best.
    areas = findings.tables["model"].merge(panel[["filter", "level"]])
    sets = panel[panel["filter"] == areas["filter"].iloc[areas["area"].argmin()]].sort_values(
        "level"
    )
    chosen = pd.concat([sets.tail(3), sets.head(3)[::-1]]).drop_duplicates("level")
    figure, panels = figures.panels(len(chosen), size=(2.8, 2.9))
    for axes, row in zip(panels, chosen.to_dict("records"), strict=True):
        figures.roc_axes(
            axes,
            words.capital(f"{row['filter']}, " * (not spec.images) + f"level {row['level']:g}"),
        )
        own = points[(points["filter"] == row["filter"]) & (points["level"] == row["level"])]
        model = own[own["source"] == spec.observer.name]
        axes.plot(model["fpf"], model["tpf"], color="0.3", label="Model")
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
