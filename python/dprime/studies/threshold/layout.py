"""The tables as the report prints them."""

from collections.abc import Iterator

from dprime.report.sheets import INTERVAL, STATUS, Column, Label, Sheet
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
