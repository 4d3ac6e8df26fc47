"""Checks that the sets are different images of one kind."""

import itertools

from dprime.errors import PremiseError
from dprime.sources.provenance import scans_key
from dprime.sources.volumes import class_volumes
from dprime.specs.kinds.detectability import DetectabilitySpec


def require_comparable_sets(spec: DetectabilitySpec) -> None:
    spec.require_one_kind_of_case()
    origins = {each.label: [v.origins() for v in class_volumes(each)] for each in spec.sets}
    for first, second in itertools.combinations(spec.sets, 2):
        names = f"sets {first.label!r} and {second.label!r}"
        shared = [x & y for x, y in zip(origins[first.label], origins[second.label], strict=True)]
        # A set may be compared with itself, and sets of one dose may share their absent images.
        other_dose = (first.scanned_dose or first.dose) != (second.scanned_dose or second.dose)
        if spec.from_twins and other_dose and scans_key(first) == scans_key(second):
            raise PremiseError(
                f"{names} have the same scans; give each dose its own, or give scanned_dose to "
                "make the lower doses from them"
            )
        if (other_dose and any(shared)) or (shared[-1] and not shared[0]):
            raise PremiseError(
                f"{names} both use {min(set().union(*shared))[0]}; check their paths"
            )
