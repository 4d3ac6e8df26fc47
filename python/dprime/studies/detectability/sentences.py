"""The findings and conventions of a detectability study, in plain words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from dprime.specs.kinds.detectability import DetectabilitySpec

_INSERTED = (
    "The signal was inserted into finished images, which cannot judge a nonlinear denoiser or "
    "reconstruction: one that erases real lesions would pass."
)


def summary(spec: DetectabilitySpec, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    table = tables["detectability"]
    found = [_verdict(spec, row) for row in _records(tables, "verdicts")]
    if not found:
        best, worst = (
            table.iloc[i] for i in (table["d_prime"].argmax(), table["d_prime"].argmin())
        )
        described = [
            f"{r['d_prime']:.2f} ({r['low']:.2f} to {r['high']:.2f}) for target {r['target']} in "
            f"{_label(r)}, by the {r['observer']} observer"
            for r in (worst, best)
        ]
        found = [
            f"d' is {described[0]}."
            if len(table) == 1
            else f"d' runs from {', up to '.join(described)}."
        ]
    if spec.inserted:
        found[0] += f" {_INSERTED}"
    return [*found, *_dose(spec, tables), *_cautions(tables)]


def _records(tables: Mapping[str, pd.DataFrame], name: str) -> list[dict[Any, Any]]:
    return tables[name].to_dict("records") if name in tables else []


def _label(row: Any) -> str:
    return str(row["set"]) if math.isnan(row["dose"]) else f"{row['set']} at dose {row['dose']:g}"


def _verdict(spec: DetectabilitySpec, row: dict[Any, Any]) -> str:
    test, reference, margin = _label(row), row["reference"], f"a margin of {spec.margin:g} in d'"
    text = {
        "superior": f"{test} is superior to {reference} at every target",
        "non-inferior": f"{test} is non-inferior to {reference} at every target, with {margin}",
        "inferior": f"{test} is inferior to {reference} at one target or more, by over {margin}",
        "inconclusive": f"The comparison of {test} with {reference} is inconclusive at {margin}",
    }[row["verdict"]] + f", by the {row['observer']} observer."
    if row["verdict"] != "inconclusive":
        return text
    if math.isinf(row["images_needed"]):
        return f"{text} The difference is too near the margin for any number of images to decide."
    return (
        f"{text} If the true differences are those seen, about {row['images_needed']:,.0f} images "
        f"in each class would decide it, with {spec.power:.0%} power at the hardest target."
    )


def _dose(spec: DetectabilitySpec, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    rows = [
        r for r in _records(tables, "dose_reduction") if r["observer"] == spec.observers[0].name
    ]
    bounded = [row for row in rows if row["status"] in ("ok", "extrapolated")]
    for row in bounded:
        yield (
            f"For target {row['target']}, {row['set']} equals {spec.reference_name} at dose "
            f"{row['dose']:g} with a dose reduction of {row['reduction']:.0%} ({row['low']:.0%} to "
            f"{row['high']:.0%}{'; extrapolated' if row['status'] == 'extrapolated' else ''})."
        )
    if len(bounded) < len(rows):
        yield f"For {len(rows) - len(bounded)} target(s), the dose reduction is not bounded."


def _cautions(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    table = tables["detectability"]
    if table["correlation"].max() > 0:
        row = table.iloc[table["correlation"].argmax()]
        yield (
            f"The images are correlated, at up to {row['correlation']:.2f} in {_label(row)}, where "
            f"{row['absent']} absent images count as {row['effective_absent']:.1f}. The intervals "
            "allow for that."
        )
    if count := int((~table["agrees"]).sum()):
        yield (
            f"In {count} of {len(table)} results the area that assumes normal responses disagrees "
            "with the cross-validated one; see the column agrees."
        )
    yield from _target_cautions(tables)


def _target_cautions(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for row in _records(tables, "targets"):
        half = row["nominal_contrast"] / 2
        if "high" in row and (row["high"] < half if half > 0 else row["low"] > half):
            yield (
                f"In {_label(row)}, target {row['target']} keeps less than half its contrast: "
                f"{row['measured_contrast']:.3g} of {row['nominal_contrast']:.3g}."
            )
    slices = dict.fromkeys(
        f"{r['class']} slice {r['slice']} of {_label(r)}" for r in _records(tables, "outliers")
    )
    if slices:
        yield (
            f"{len(slices)} slice(s) are outliers, and were kept: {'; '.join(list(slices)[:6])}. "
            "Leave one out with skip_absent or skip_present."
        )


def conventions(spec: DetectabilitySpec) -> list[str]:
    sets = [
        f"Set {each.label}: offset {each.offset:g}, pixels of "
        + (
            "{:.4g} x {:.4g} mm.".format(*pitch)
            if (pitch := each.volume("absent").spacing)
            else "unknown size."
        )
        for each in spec.sets
    ]
    return [
        *(observer.describe() for observer in spec.observers),
        *sets,
        f"The images are seen through the display {spec.display}."
        if spec.display
        else "No display window is applied.",
        "Positions are (row, column), and slices are numbered, from zero. Regions are cut on whole "
        "pixels, with no mean removed; templates are centred on the target.",
        "A template comes from the target's profile if its contrast is given, and is "
        "cross-validated if not.",
        f"d' is median-unbiased, with a {spec.confidence:.0%} interval that is exact for normal "
        "responses. The area is Φ(d'/√2); the empirical area is from cross-validated scores.",
        "Correlation between neighbouring slices is measured, and allowed for where it is "
        "significant.",
        f"Sets are {'paired' if spec.paired else 'unpaired'}. A difference is a set's d' less that "
        f"of {spec.reference_name}: superior if its lower limit is above 0, non-inferior if above "
        f"{-spec.margin:g}, and inferior if its upper limit is below that. A set is non-inferior "
        "only if every target is, and inferior if any is after Bonferroni's correction.",
        f"images_for_precision is the number in each class for d' ± {spec.precision:g}.",
        "The measured contrast is that of the central 70% of the diameter over the surroundings.",
    ]
