"""The tables as the report prints them."""

from collections.abc import Iterator

from dprime.report import words
from dprime.report.sheets import (
    INTERVAL,
    OBSERVER,
    STATUS,
    VERDICT,
    Column,
    Label,
    Sheet,
    limits_of,
)
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability.sentences import margin_text
from dprime.studies.study import Findings

_SUBTRACTED = {True: "taken off", False: "flat"}
_TARGET, _DOSE = Label("Target", "target"), Label("Dose", "dose")


def sheets(spec: DetectabilitySpec, findings: Findings) -> Iterator[Sheet]:
    where = [Label("Set", "set"), _DOSE] if len(spec.sets) > 1 else [_DOSE]
    pair = [*where, Label("Against", "reference"), OBSERVER]
    outcome = [VERDICT, STATUS]
    needed = Column("Images needed in each class", "images_needed")
    note = (
        f"The margin is {margin_text(spec)}. The images needed would decide a comparison with "
        f"{words.percent(spec.power)} power."
    )
    yield Sheet("verdicts", "Verdicts over all targets", [*pair, *outcome, needed], note)
    measure = "area" if spec.by_area else "d'"
    difference = Column(f"Difference in {measure}", "difference", INTERVAL)
    yield Sheet("comparisons", "Comparisons", [*pair, _TARGET, difference, *outcome, needed])
    yield Sheet(
        "dose_reduction",
        "Dose reduction",
        [
            *(Label("Set", "set"), OBSERVER, _TARGET, Label("Reference dose", "dose")),
            Column("Dose saved", "reduction", INTERVAL, as_percent=True),
            STATUS,
        ],
    )
    yield Sheet(
        "search",
        "Search",
        [
            *(*where, _TARGET, OBSERVER, Label("Curve", "endpoint", spelt=str.upper)),
            Column("Area", "area", INTERVAL),
            Column("Signals located", "located", as_percent=True),
            *(STATUS, Label("Radius (pixels)", "radius"), Label("Places searched", "searched")),
            Label("Mean image", "background_subtracted", spelt=_SUBTRACTED.__getitem__),
        ],
    )
    yield Sheet("curves", "The points of each curve")
    yield Sheet("marks", "Each signal, with its image's highest mark")
    yield Sheet(
        "detectability",
        "Detectability",
        [
            *(*where, _TARGET, OBSERVER),
            Column("d'", "d_prime", INTERVAL),
            Column("ROC area", "area", limits_of("area")),
            Column(
                f"Contrast at d' = {spec.criterion:g} (pixel value)",
                "threshold",
                limits_of("threshold"),
            ),
            STATUS,
            Label("Absent images", "absent"),
            *[Label("Present images", "present")] * (not spec.inserted),
        ],
    )
    yield Sheet(
        "targets",
        "Targets",
        [
            *(*where, _TARGET, Column("Row", "row"), Column("Column", "column")),
            Column("Diameter (pixels)", "diameter"),
            Column("Nominal contrast (pixel value)", "nominal_contrast"),
            Column("Measured contrast (pixel value)", "measured_contrast", INTERVAL),
        ],
    )
    yield Sheet(
        "unseen",
        "Where the classes differ most, for targets that no set shows",
        [*where, _TARGET, Column("Row", "row"), Column("Column", "column")],
    )
    yield Sheet("outliers", "Images whose mean or SD is unusual")
