"""Where the targets lie in a set's pixels."""

import collections
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from dprime import _arguments as check
from dprime import limits
from dprime._arguments import Floats, Point, Shape
from dprime._messages import concerning
from dprime.errors import InputError
from dprime.files.regions import Cut
from dprime.observers import Target
from dprime.pixels import offsets, region_box
from dprime.specs.kinds.detectability import DetectabilitySpec, ImageSet, TargetSpec, TruthSpec
from dprime.studies.detectability.places import spare_places

_MOST_FOUND = 200
_LIKE_A_DISK = 0.88  # the correlation below which a patch is its own profile


@dataclass(frozen=True, eq=False)
class Site:
    """A target with each class's regions. `center` is None if each image has its own.

    `spare` are further places in the absent images.
    """

    target: Target
    cuts: list[Cut]
    center: Point | None
    diameter_mm: float
    contrast: float
    profile: Floats
    spare: Sequence[list[Cut]] = ()

    def contrast_weights(self) -> Floats:
        """Turns a difference image into the contrast of the core over its surroundings."""
        r, diameter = (
            np.hypot(*offsets(self.target.shape, self.target.center)),
            self.target.diameter,
        )
        core, around = r <= max(0.35 * diameter, 0.75), r > 0.75 * diameter + 1
        weights = core / core.sum() - around / max(1, around.sum())
        return np.asarray(weights / (np.sum(weights * self.profile) or 1))


def place_targets(spec: DetectabilitySpec, images: ImageSet) -> list[Site]:
    found = _found_in(spec.truth, images.volume("absent").shape) if spec.truth else {}
    wanted = list(found) or spec.targets
    sized = [(each, size) for each in wanted for size in each.diameter or each.diameter_mm or ()]
    names = [_name(each, size) for each, size in sized]
    repeats = collections.Counter(names)
    sites = []
    for number, ((each, size), name) in enumerate(zip(sized, names, strict=True), start=1):
        own = name if repeats[name] == 1 else f"{name} (no. {number})"
        with concerning(f"target {own!r}"):
            sites.append(_placed(each, own, size, images, found.get(each)))
    return [_with_spare_places(site, sites, images) for site in sites]


def _name(spec: TargetSpec, size: float) -> str:
    label = f"{size:.3g} {'px' if spec.diameter else 'mm'}"
    if spec.name is None:
        return label
    return (
        spec.name if len(spec.diameter or spec.diameter_mm or ()) == 1 else f"{spec.name}, {label}"
    )


def _placed(
    spec: TargetSpec, name: str, size: float, images: ImageSet, patch: Floats | None
) -> Site:
    spacing = images.volume("absent").spacing
    pitch = spacing[0] if spacing and math.isclose(*spacing, rel_tol=0.01) else math.nan
    if (spec.center_mm or spec.diameter_mm) and math.isnan(pitch):
        raise InputError(
            f"lengths in mm need square pixels of known size, and the spacing is {spacing}; give "
            "spacing_mm, or lengths in pixels"
        )
    center = spec.center
    if spec.center_mm and spacing:
        center = spec.center_mm[0] / spacing[0], spec.center_mm[1] / spacing[1]
    diameter, in_mm = (size, size * pitch) if spec.diameter else (size / pitch, size)
    side, place = spec.region or max(32, 2 * math.ceil(diameter)), center or spec.position_table()
    assert place is not None
    cuts = images.cuts(place, (side, side))
    profile = spec.image((side, side), diameter, cuts[-1].middle)
    if patch is not None:
        own = patch[region_box(patch.shape, cuts[0].centers[0], side)]
        if np.sum(own * profile) < _LIKE_A_DISK * np.linalg.norm(own) * np.linalg.norm(profile):
            profile = own
    signal = None if spec.contrast is None else spec.contrast * profile
    target = Target((side, side), signal, diameter, cuts[-1].middle, name)
    return Site(target, cuts, center, in_mm, spec.contrast or math.nan, profile)


def _with_spare_places(site: Site, sites: Sequence[Site], images: ImageSet) -> Site:
    if not (images.absent_places or images.absent_area):
        return site
    if site.center is None:
        raise InputError("absent_places and absent_area need a target with one centre")
    others = [(each.center, each.target.diameter) for each in sites if each.center]
    places = spare_places(images, site.target.shape[0], site.center, others)
    return replace(site, spare=[images.cuts(place, site.target.shape) for place in places])


def _found_in(truth: TruthSpec, shape: Shape) -> dict[TargetSpec, Floats]:
    """Each patch that differs from the commonest central value and does not touch the border.

    It is given as a disk of the same sum, and as its own image with a peak of 1.
    """
    image = check.finite_floats(str(truth.file), truth.one_image())
    check.require_same_shape(str(truth.file), image.shape, "the images", shape)
    central = image[
        shape[0] // 4 : -(shape[0] // 4) or None, shape[1] // 4 : -(shape[1] // 4) or None
    ]
    values, counts = np.unique(central, return_counts=True)
    difference = image - values[counts.argmax()]
    labels, count = ndimage.label(difference != 0, np.ones((3, 3)))
    limits.require_at_most(
        count, _MOST_FOUND, f"the number of patches in {truth.file}, which must be noiseless,"
    )
    border = {*labels[[0, -1]].ravel(), *labels[:, [0, -1]].ravel()}
    found = {}
    for label in sorted(set(range(1, count + 1)) - border):
        patch = np.where(labels == label, difference, 0)
        contrast = float(patch.flat[np.abs(patch).argmax()])
        row, column = ndimage.center_of_mass(np.abs(patch))
        diameter = 2 * math.sqrt(np.abs(patch).sum() / abs(contrast) / math.pi)
        disk = TargetSpec(
            center=(float(row), float(column)),
            diameter=(diameter,),
            contrast=truth.contrast if truth.mask else contrast,
            region=truth.region,
        )
        found[disk] = patch / contrast
    if not found:
        raise InputError(f"{truth.file} shows no target on a flat background")
    return dict(sorted(found.items(), key=lambda item: item[0].diameter or ()))
