"""Checks that the sets can be compared at the targets' places, and finds where classes differ."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from dprime._support.arguments import Array, Point
from dprime.cases.cases import same_spacing
from dprime.errors import PremiseError
from dprime.pixels.geometry import offsets
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.specs.sets import ImageSet
from dprime.studies.detectability.targets import Site


def same_grid(first: ImageSet, second: ImageSet) -> bool:
    a, b = first.volume("absent"), second.volume("absent")
    return a.shape == b.shape and same_spacing(a.spacing, b.spacing)


def require_comparable_sets(spec: DetectabilitySpec) -> None:
    spec.require_one_kind_of_case()
    in_pixels = spec.truth or any(each.center or each.diameter for each in spec.targets)
    origins = {each.label: [v.origins() for v in each.volumes()] for each in spec.sets}
    for first, second in itertools.combinations(spec.sets, 2):
        names = f"sets {first.label!r} and {second.label!r}"
        a, b = first.volume("absent"), second.volume("absent")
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


def strongest_difference(picture: Array, site: Site, others: Sequence[Site]) -> Point | None:
    """Where a spot of the target's size stands out most, outside the other targets."""
    values = np.nan_to_num(picture, posinf=0, neginf=0).astype(np.float64)
    spots = -ndimage.gaussian_laplace(values, max(1, site.target.diameter / 3))
    size = np.abs(spots - np.median(spots))
    # The noise is taken where there is some: outside a phantom, images can be flat.
    noise = 1.4826 * float(np.median(size[values != 0])) if values.any() else math.inf
    for other in others:
        if other is not site and other.center:
            size[np.hypot(*offsets(size.shape, other.center)) < other.target.diameter + 2] = 0
    row, column = np.unravel_index(size.argmax(), size.shape)
    return (int(row), int(column)) if size.max() > 6 * noise else None
