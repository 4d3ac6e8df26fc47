"""Checks that the sets can be compared at the targets' places."""

import itertools

from dprime.cases.cases import same_spacing
from dprime.errors import PremiseError
from dprime.sources.volumes import class_volumes, volume_of
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.specs.sets import ImageSet


def same_grid(first: ImageSet, second: ImageSet) -> bool:
    a, b = volume_of(first, "absent"), volume_of(second, "absent")
    return a.shape == b.shape and same_spacing(a.spacing, b.spacing)


def require_comparable_sets(spec: DetectabilitySpec) -> None:
    spec.require_one_kind_of_case()
    in_pixels = spec.truth or any(each.center or each.diameter for each in spec.targets)
    origins = {each.label: [v.origins() for v in class_volumes(each)] for each in spec.sets}
    for first, second in itertools.combinations(spec.sets, 2):
        names = f"sets {first.label!r} and {second.label!r}"
        a, b = volume_of(first, "absent"), volume_of(second, "absent")
        alike = (
            same_spacing(a.spacing, b.spacing) if a.spacing and b.spacing else a.shape == b.shape
        )
        if in_pixels and not alike:
            raise PremiseError(
                f"{names} have {a.shape} pixels of {a.spacing} mm and {b.shape} of {b.spacing}; "
                "give each target's center_mm and diameter_mm, and any missing spacing_mm"
            )
        shared = [x & y for x, y in zip(origins[first.label], origins[second.label], strict=True)]
        # A set may be compared with itself, and sets of one dose may share their absent images.
        if (first.dose != second.dose and any(shared)) or (shared[-1] and not shared[0]):
            raise PremiseError(
                f"{names} both use {min(set().union(*shared))[0]}; check their paths"
            )
