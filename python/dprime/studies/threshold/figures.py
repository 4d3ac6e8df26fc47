"""The psychometric curves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dprime.forced_choice.curve import PsychometricCurve
from dprime.report import figures
from dprime.report.figures import Plot
from dprime.specs.kinds.threshold import ThresholdSpec
from dprime.studies.study import Findings


def draw(spec: ThresholdSpec, findings: Findings) -> Iterator[Plot]:
    table, points = (
        findings.tables["thresholds"],
        findings.tables["points"].groupby(["condition", "reader"]),
    )
    readers = list(dict.fromkeys(table["reader"]))
    figure, panels = figures.panel_each(table, table["condition"], size=(3.3, 2.9))
    for axes, rows in panels:
        axes.axhline(1 / spec.alternatives, color="0.8", linewidth=0.8)
        fits: list[Any] = rows.to_dict("records")
        for fit in fits:
            own, index = (
                points.get_group((fit["condition"], fit["reader"])),
                readers.index(fit["reader"]),
            )
            look = figures.series(index, f"Reader {fit['reader'][:40]}" if fit["reader"] else None)
            axes.plot(own["amplitude"], own["correct"], linestyle="none", **look)
            if fit["status"] == "ok":
                shape = (fit[key] for key in ("threshold", "intercept", "lapse", "exponent"))
                curve = PsychometricCurve._make([*shape, spec.criterion, spec.alternatives])
                x = np.linspace(0, own["amplitude"].max(), 200)
                axes.plot(x, curve.at(x), color=look["color"])
                limits = [fit["low"], min(fit["high"], x[-1])]
                height = 0.04 + 0.2 * index / len(readers)  # of the panel
                axes.plot(
                    limits,
                    [height] * 2,
                    "|-",
                    color=look["color"],
                    transform=axes.get_xaxis_transform(),
                )
        axes.set(xlabel="Amplitude", ylabel="Proportion correct", xlim=(0, None), ylim=(None, 1.02))
    figures.legend_below(figure)
    caption = "The answers and the fitted curves, with thresholds' intervals below. Grey is chance."
    yield Plot("psychometric", caption, figure)
