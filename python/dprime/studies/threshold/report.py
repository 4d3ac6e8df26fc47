"""The thresholds, and the psychometric curves."""

from collections.abc import Iterator

import numpy as np

from dprime.report import figures
from dprime.report.figures import Plot
from dprime.report.sheets import (
    INTERVAL,
    STATUS,
    Column,
    Label,
    Sheet,
)
from dprime.specs.kinds.threshold import ThresholdSpec
from dprime.studies.study import Findings


def sheets(spec: ThresholdSpec, findings: Findings) -> Iterator[Sheet]:
    yield Sheet(
        "thresholds",
        "Thresholds",
        [
            *(Label("Condition", "condition"), Label("Reader", "reader")),
            Column("Threshold (amplitude)", "threshold", INTERVAL),
            Column("Trials", "trials"),
            Column("Lapses", "lapse", as_percent=True),
            Column("p of the fit", "fit_p"),
            STATUS,
        ],
        f"A threshold is the amplitude at d' = {spec.criterion:g}, with {spec.alternatives} "
        "alternatives.",
    )
    yield Sheet("points", "The proportion correct at each amplitude")


def draw(spec: ThresholdSpec, findings: Findings) -> Iterator[Plot]:
    table = findings.tables["thresholds"]
    points = findings.tables["points"].groupby(["condition", "reader"])
    readers = list(dict.fromkeys(table["reader"]))
    figure, panels = figures.panel_each(table, table["condition"], size=(3.3, 2.9))
    for axes, rows in panels:
        axes.axhline(1 / spec.alternatives, color="0.8", linewidth=0.8)
        for place, fit in zip(rows.index, rows.to_dict("records"), strict=True):
            answers = points.get_group((fit["condition"], fit["reader"]))
            index = readers.index(fit["reader"])
            look = figures.series(index, f"Reader {fit['reader'][:40]}" if fit["reader"] else None)
            axes.plot(answers["amplitude"], answers["correct"], linestyle="none", **look)
            if fit["status"] == "ok":
                amplitudes, correct = findings.arrays["curves"][place]
                axes.plot(amplitudes, correct, color=look["color"])
                limits = np.clip([fit["low"], fit["high"]], amplitudes[0], amplitudes[-1])
                height = 0.04 + 0.2 * index / len(readers)
                of_panel = axes.get_xaxis_transform()
                ends = np.isclose(limits, [fit["low"], fit["high"]]).tolist()
                axes.plot(
                    limits,
                    [height] * 2,
                    "|-",
                    markevery=ends,
                    color=look["color"],
                    transform=of_panel,
                )
        axes.set(xlabel="Amplitude", ylabel="Proportion correct", ylim=(None, 1.02))
    figures.legend_below(figure)
    caption = "The answers and the fitted curves, with thresholds' intervals below. Grey is chance."
    yield Plot("psychometric", caption, figure)
