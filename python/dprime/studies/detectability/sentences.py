"""The names and the conventions of a detectability study, in plain words."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dprime._support.arguments import Point
from dprime.report import words
from dprime.sources.carrying import Carrier
from dprime.specs.display import OneWindow
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.specs.sets import set_label


def subject(spec: DetectabilitySpec, row: Any) -> str:
    target = words.the_target(row["target"])
    return f"{target} in {label(row)}" if len(spec.sets) > 1 else target


def margin_text(spec: DetectabilitySpec) -> str:
    return f"{spec.margin_area or 0:g} in area" if spec.by_area else f"{spec.margin:g} in d'"


def label(row: Any) -> str:
    levels = (row.get(key, math.nan) for key in ("strength", "dose"))
    return set_label(str(row["set"]), *(None if math.isnan(each) else each for each in levels))


def suffix(table: pd.DataFrame, key: str) -> "pd.Series[str] | str":
    if key not in table:
        return ""
    return table[key].map(lambda value: "" if np.isnan(value) else f", {key} {value:g}")


def labels(table: pd.DataFrame) -> "pd.Series[str]":
    return table["set"] + suffix(table, "strength") + suffix(table, "dose")


def conventions(
    spec: DetectabilitySpec, spacings: Sequence[Point | None], slice_step: float | None
) -> list[str]:
    """`spacings` has each set's, in mm. Volumes have a `slice_step`, in pixel widths."""
    sets = []
    for images, spacing in zip(spec.sets, spacings, strict=True):
        pixels = f"In {images.label}, pixels" if len(spec.sets) > 1 else "Pixels"
        size = "{:.4g} x {:.4g} mm".format(*spacing) if spacing else "of unknown size"
        offset = f", and {images.offset:g} is added to their values" if images.offset else ""
        sets.append(f"{pixels} are {size}{offset}.")
    return [
        *(observer.describe() for observer in spec.observers),
        *sets,
        _display(spec),
        "Positions are (row, column), and slices are numbered, from zero. Regions are cut on whole "
        "pixels; templates are centred on the target.",
        *_lesions(spec),
        *_method(spec, slice_step),
        f"Sets are {'paired' if spec.paired or spec.from_twins else 'unpaired'}, and a difference "
        f"is a set's value less that of {spec.reference_name}. The margin is {margin_text(spec)}.",
        "A set is superior if the lower limit is above 0, non-inferior if it is above -margin, and "
        "inferior if the upper limit is below that. A set passes only if it shows every target and "
        "passes at each. It is inferior if it is so at any target after Bonferroni's correction.",
    ]


def _lesions(spec: DetectabilitySpec) -> Iterator[str]:
    if spec.from_twins:
        yield (
            "Each scan went through a set's function without lesions, and again with them. The "
            "contrast kept is the lesion's least-squares amplitude in the difference. With several "
            "strengths, the intervals of the differences hold for all of them at once."
        )
    elif spec.inserted:
        yield "The signal was inserted into finished images."
    else:
        yield (
            "A target whose contrast is not given is taken to be bright. The measured contrast is "
            "that of the central 70% of the diameter over the surroundings."
        )
    if spec.sets[0].scanned_dose:
        yield (
            "The lower doses were made by scaling the repeats' noise. That holds for a linear "
            "reconstruction and quantum noise, and not where electronic noise matters."
        )


def carrying(spec: DetectabilitySpec, carriers: Sequence[Carrier]) -> list[str]:
    moved = [each.label for each, own in zip(spec.sets, carriers, strict=True) if own.moves]
    if not moved:
        return []
    return [
        f"Places and lengths in pixels are those of {spec.anchor.label}. In {words.listed(moved)}, "
        "the targets lie at the same places in the object, and the regions and the observers have "
        "the same sizes in millimetres."
    ]


def _display(spec: DetectabilitySpec) -> str:
    if not isinstance(window := spec.display, OneWindow):
        return "The images are seen through your display." if window else "No window is applied."
    return (
        f"The images are seen through a {window.function.upper()} window of level "
        f"{window.level:g} and width {window.width:g}."
    )


def _method(spec: DetectabilitySpec, slice_step: float | None) -> Iterator[str]:
    if spec.search:
        yield (
            "The observer scans each image with one template. An image's rating is its highest "
            "response, and a mark is right within the radius that the table gives. The premises "
            "and the contrast are measured on the first 200 images of each class."
        )
        return
    estimate = (
        "d' and its interval come from leaving out each scan in turn"
        if spec.from_twins
        else "d' is median-unbiased, with an interval that is exact for normal responses and is "
        "widened for others"
    )
    yield (
        f"{estimate}. The ROC area assumes no distribution, and a pass in d' must hold in it too. "
        "In detectability.csv, images_for_precision is the number in each class that would give d' "
        f"to ± {spec.precision:g}."
    )
    if slice_step is not None:
        views = (
            f"{o.name} is {view}" for o in spec.observers if (view := getattr(o, "view", None))
        )
        ratio = words.number(slice_step)
        yield f"Each case is a volume, whose slices are {ratio} pixel widths apart." + "".join(
            f" The observer {text}." for text in views
        )
