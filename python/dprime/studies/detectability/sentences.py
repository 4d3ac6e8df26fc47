"""The findings and conventions of a detectability study, in plain words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from dprime._support.arguments import Point
from dprime.report import words
from dprime.sources.carrying import Carrier
from dprime.specs.display import OneWindow
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.specs.sets import set_label
from dprime.studies.study import records

_MOST_SEARCHES = 8
_CAUSES = {
    "inserted": "an inserted signal cannot show that a nonlinear method erases real lesions. Give "
    "present images or, if both methods are linear, state linear = true",
    "inverted": "the classes differ against the target's contrast, or against the reference. "
    "Check whether present and absent are swapped, or a method inverts the lesion",
    "dark target": "the target is dark, and was taken to be bright. Give its contrast",
    "unlike the signal": "the classes differ beside the target about as much as on it. Check its "
    "centre, and keep edges and other objects out of its region",
    "lower bound": "a template that is learnt from the images gives only a lower bound",
    "not normal": "the responses are not normal, and the ROC area does not bear out what d' shows",
    "assumes normal": "this assumes normal responses, for the ROC area does not confirm it",
    "not seen": "the tested set does not show the signal",
    "finer than a grey": "whole-number scans came back as fractions with a noise SD under 1, from "
    "which an observer can undo the smoothing. Round the function's output as it would be stored",
    "seen in neither set": "at one target or more, neither set shows the signal",
}


def summary(spec: DetectabilitySpec, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    findings = [_verdict(spec, row, tables["comparisons"]) for row in records(tables, "verdicts")]
    table, doubts = tables["search" if spec.search else "detectability"], []
    sound = table["status"].isin(["ok", "not normal"])
    for status, rows in table[~sound].groupby("status"):
        others = ", as others have" if len(rows) > 1 else ""
        doubts.append(
            f"The result for {subject(spec, rows.iloc[0])} has the status '{status}'{others}: "
            f"{_CAUSES[str(status)]}."
        )
    if spec.search:
        findings += [_search(spec, row) for row in records(tables, "search")[:_MOST_SEARCHES]]
    elif not findings:
        by_observer = table[sound].groupby("observer", sort=False)
        findings = [_extremes(spec, rows) for _, rows in by_observer]
    rest = [
        *_best_strengths(spec, tables),
        *_interacting(tables),
        *_unpaired(tables),
        *_dose(spec, tables),
        *_lost_contrast(spec, tables),
        *_unseen(spec, tables),
    ]
    return [*findings, *doubts, *rest]


def subject(spec: DetectabilitySpec, row: Any) -> str:
    target = words.the_target(row["target"])
    return f"{target} in {label(row)}" if len(spec.sets) > 1 else target


def _search(spec: DetectabilitySpec, row: dict[Any, Any]) -> str:
    area = words.with_limits(row["area"], row["low"], row["high"])
    return (
        f"For {subject(spec, row)}, {words.the_observer(row['observer'])} has an "
        f"{row['endpoint'].upper()} area of {area}, "
        f"and locates {words.percent(row['located'])} of the signals."
    )


def _extremes(spec: DetectabilitySpec, table: pd.DataFrame) -> str:
    """Where responses are not normal, the area leads."""

    def reach(*columns: str) -> str:
        worst, best = (
            f"{words.with_limits(*row[list(columns)])} for {subject(spec, row)}"
            for row in (
                table.iloc[table[columns[0]].argmin()],
                table.iloc[table[columns[0]].argmax()],
            )
        )
        return f"is {best}" if len(table) == 1 else f"runs from {worst}, up to {best}"

    observer, d_prime = (
        words.the_observer(table["observer"].iloc[0]),
        reach("d_prime", "low", "high"),
    )
    if (table["status"] == "ok").all():
        return f"With {observer}, d' {d_prime}."
    return (
        f"With {observer}, the ROC area {reach('area', 'area_low', 'area_high')}. The responses "
        f"are not normal, so d' is approximate: it {d_prime}."
    )


def _best_strengths(spec: DetectabilitySpec, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for row in records(tables, "best_strength", observer=spec.observers[0].name):
        method = label(row | {"strength": math.nan})
        measure = "the area" if spec.search else "d'"
        gain = words.with_limits(row["gain"], row["low"], row["high"], sign="+")
        yield (
            f"The best strength of {method} is {row['strength']:g}, where "
            f"{measure} differs by {gain}."
        )


def _interacting(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if names := dict.fromkeys(
        row["set"] for row in records(tables, "targets") if row.get("one_to_a_call")
    ):
        yield f"Lesions interact through {words.listed(list(names))}, so each had its own call."


def _unpaired(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    rows = records(tables, "verdicts")
    for row in rows:
        if row.get("pairing") == "not seen" and row["observer"] == rows[0]["observer"]:
            yield (
                f"{label(row)} and {row['reference']} are said to be paired, but their responses "
                "do not go together, so the interval is no narrower for it. Check that their "
                "images are in the same order."
            )


def _unseen(spec: DetectabilitySpec, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for row in records(tables, "unseen"):
        target, several = words.the_target(row["target"]), len(spec.sets) > 1
        lead = f"No set shows {target}. In {label(row)}," if several else ""
        lead = lead or f"The images do not show {target}, and"
        if math.isnan(row["row"]):
            yield f"{lead} no other place stands out."
        else:
            yield (
                f"{lead} the classes differ most at row {row['row']:g}, column {row['column']:g}; "
                "check the target's centre."
            )


def margin_text(spec: DetectabilitySpec) -> str:
    return f"{spec.margin_area or 0:g} in area" if spec.by_area else f"{spec.margin:g} in d'"


def label(row: Any) -> str:
    levels = (row.get(key, math.nan) for key in ("strength", "dose"))
    return set_label(str(row["set"]), *(None if math.isnan(each) else each for each in levels))


def _verdict(spec: DetectabilitySpec, row: dict[Any, Any], comparisons: pd.DataFrame) -> str:
    test, reference, margin = label(row), row["reference"], f"a margin of {margin_text(spec)}"
    text = {
        "superior": f"{test} is superior to {reference} at every target",
        "non-inferior": f"{test} is non-inferior to {reference} at every target, with {margin}",
        "inferior": f"{test} is inferior to {reference} at one target or more, by over {margin}",
        "inconclusive": f"The comparison of {test} with {reference} is inconclusive at {margin}",
        "withheld": f"There is no verdict on {test} against {reference}",
    }[row["verdict"]] + f", according to {words.the_observer(row['observer'])}"
    text += "." if row["status"] == "ok" else f": {_CAUSES[row['status']]}."
    keys = [key for key in ("set", "dose", "strength", "reference", "observer") if key in row]
    own = comparisons.merge(pd.DataFrame([row])[keys])
    if row["status"] == "assumes normal" and (erasure := own["unseen_erasure"].max()) > 0:
        text += f" The images cannot exclude that {words.percent(erasure)} of lesions are erased."
    if row["verdict"] != "withheld" and own["low"].notna().any():
        text += _least_favourable(own, "high" if row["verdict"] == "inferior" else "low")
    if row["verdict"] != "inconclusive":
        return text
    if math.isinf(row["images_needed"]):
        near = " The difference is too near the margin for any number of images to decide."
        return text + near if row["status"] == "ok" else text
    return (
        f"{text} If the true differences are those seen, about {row['images_needed']:,.0f} images "
        f"in each class would decide it, with {spec.power:.0%} power at the hardest target."
    )


def _least_favourable(comparisons: pd.DataFrame, limit: str) -> str:
    """Where responses are not normal, the area leads, and names the target if it decides."""
    by_area = limit == "low" and (comparisons["status"] == "not normal").any()
    rows = comparisons[comparisons["status"] == "not normal"] if by_area else comparisons
    row = rows.iloc[rows["area_low" if by_area else limit].argmin()]
    change = words.with_limits(*row[["difference", "low", "high"]], sign="+")
    target = words.the_target(str(row["target"]))
    if len(comparisons) > 1:
        target += ", which is the least favourable"
    if row.get("normal", True):
        return f" The difference is {change} for {target}."
    in_area = words.with_limits(*row[["area_difference", "area_low", "area_high"]], sign="+")
    return (
        f" The ROC area differs by {in_area} for {target}. For responses that are not normal, d' "
        f"is approximate; it differs by {change}."
    )


def _dose(spec: DetectabilitySpec, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """The lower limit is the claim."""
    for row in records(tables, "dose_reduction"):
        if row["observer"] != spec.observers[0].name:
            continue
        low, high, status = row["low"], row["high"], row["status"]
        limits = [f"at least {low:.0%}"] if low > -math.inf else []
        if high < 1:
            limits.append(f"at most {high:.0%}")
        claim = f"is {' and '.join(limits)}" if limits else "cannot be bounded"
        estimated = (
            limits
            and row["reduction"] > -math.inf
            and status in ("ok", "unbounded", "assumes normal")
        )
        estimate = f", and is estimated at {row['reduction']:.0%}" if estimated else ""
        reason = {"assumes normal": f"; {_CAUSES['assumes normal']}"}.get(status, f" ({status})")
        if status in ("ok", "unbounded", "extrapolated", "undetermined"):
            reason = ""
        if row["measure"] == "area":
            reason += " (in ROC area, since some responses are not normal)"
        method = label(row | {"dose": math.nan})
        yield (
            f"For {words.the_target(row['target'])}, the dose that {method} saves against "
            f"{spec.reference_name} at dose {row['dose']:g} {claim}{estimate}{reason}."
        )


def _lost_contrast(spec: DetectabilitySpec, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for row in records(tables, "targets"):
        half = row["nominal_contrast"] / 2
        if "measured_contrast" in row and (row["high"] < half if half > 0 else row["low"] > half):
            kept = words.with_limits(row["measured_contrast"], row["low"], row["high"])
            yield (
                f"{words.capital(subject(spec, row))} keeps less than half its contrast: {kept} "
                f"of {words.number(row['nominal_contrast'])}."
            )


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
