"""The tables as the report prints them."""

from collections.abc import Iterator

from dprime.report.sheets import INTERVAL, STATUS, Column, Sheet
from dprime.specs.kinds.rating import RatingSpec
from dprime.studies.display_window.layout import LEVEL, filter_label
from dprime.studies.experiment import PANEL_KIND, PROGRESS, READER, TRIALS
from dprime.studies.roc.layout import PANEL, READER_FITS
from dprime.studies.study import Findings


def sheets(spec: RatingSpec, findings: Findings) -> Iterator[Sheet]:
    which = [*filter_label(spec), LEVEL]
    yield Sheet(
        "progress",
        "Readers against the model",
        [
            *(*PROGRESS, Column("Sets finished", "sets"), Column("Mean ROC area", "area")),
            Column("The model's on the same sets", "model_area"),
            Column("Difference", "difference", INTERVAL),
        ],
    )
    yield Sheet("panel", "The panel in each set", [PANEL_KIND, *which, *PANEL])
    area = Column("ROC area", "area", INTERVAL)
    yield Sheet("readers", "Each reader in each set", [READER, *which, area, *READER_FITS])
    indices = {"area": "ROC area", "d_a": "d_a", "snr_a": "SNR_a", "sd_ratio": "SD ratio"}
    measured = [Column(heading, key) for key, heading in indices.items()]
    yield Sheet("model", "The model in each set", [*which, *measured, STATUS])
    yield Sheet("points", "The operating points of the readers' consensus and the model")
    yield TRIALS
