"""The tables as the report prints them."""

from collections.abc import Iterator

from dprime.report import words
from dprime.report.sheets import STATUS, Column, Label, Sheet, limits_of
from dprime.specs.kinds.display_window import DisplayWindowSpec
from dprime.specs.sites import SiteKeys
from dprime.studies.study import Findings

LEVEL = Label("Window level", "level")


def filter_label(spec: SiteKeys) -> list[Label]:
    return [] if spec.images else [Label("Filter", "filter")]


def sheets(spec: DisplayWindowSpec, findings: Findings) -> Iterator[Sheet]:
    which, width = filter_label(spec), Label("Window width", "width")
    yield Sheet(
        "ranges",
        f"The levels that keep {words.percent(spec.share)} of the unwindowed d_a",
        [
            *(*which, width),
            Column("Lowest level", "lowest_level"),
            Column("Highest level", "highest_level"),
            Column("Most that a level keeps", "best_share", as_percent=True),
            STATUS,
        ],
        "Levels and widths are in pixel values.",
    )
    yield Sheet(
        "images",
        "The images without a window",
        [
            *which,
            Column("d_a", "unwindowed_d_a", limits_of("unwindowed_d_a")),
            Column("Noise SD (pixel value)", "pixel_sd"),
            Column("Correlation of adjacent pixels", "adjacent_correlation"),
            Column("Lesion's minimum (pixel value)", "lesion_minimum"),
            *(Column("Present sites", "present"), Column("Absent sites", "absent")),
        ],
    )
    indices = {"d_a": "d_a", "snr_a": "SNR_a", "sd_ratio": "SD ratio"}
    measured = [Column(heading, key, limits_of(key)) for key, heading in indices.items()]
    yield Sheet("detectability", "Each window level", [*which, width, LEVEL, *measured, STATUS])
    yield Sheet("map", "Every level at every width")
