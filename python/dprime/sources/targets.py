"""Where the targets lie in a set's pixels."""

import collections
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from dprime import limits
from dprime._support import arguments as check
from dprime._support.arguments import Floats, Point, Shape
from dprime._support.messages import concerning
from dprime.errors import InputError
from dprime.files.positions import Positions
from dprime.files.regions import Cut
from dprime.observers import Target
from dprime.pixels.geometry import middle, region_box, squared_radii
from dprime.sources.pictures import file_image, signal_image
from dprime.sources.places import spare_places
from dprime.sources.regions import position_table, site_cuts
from dprime.sources.volumes import class_slices, volume_of, voxel_of
from dprime.specs.kinds.detectability import DetectabilitySpec, TargetSpec, TruthSpec
from dprime.specs.sets import ImageSet

_MOST_FOUND = 200
_LIKE_A_DISK = 0.88  # the correlation below which a patch is its own profile


@dataclass(frozen=True, eq=False)
class Site:
    """A target with each class's regions. `center` is None if each image has its own.

    `spare` are further places in the absent images. A search has no regions, and its `place` is
    that of the lesions, or None for random ones.
    """

    target: Target
    cuts: list[Cut]
    center: Point | None
    diameter_mm: float
    contrast: float
    profile: Floats
    spare: Sequence[list[Cut]] = ()
    place: Point | Positions | None = None

    def contrast_weights(self) -> Floats:
        """Turns a difference image into the contrast of the core over its surroundings."""
        target = self.target
        r = np.sqrt(squared_radii(target.shape, target.center, target.spacing))
        diameter = target.diameter
        core, around = r <= max(0.35 * diameter, 0.75, r.min()), r > 0.75 * diameter + 1
        weights = core / core.sum() - around / max(1, around.sum())
        return np.asarray(weights / (np.sum(weights * self.profile) or 1))


def place_targets(spec: DetectabilitySpec, images: ImageSet) -> list[Site]:
    found = _found_in(spec.truth, volume_of(images, "absent").shape) if spec.truth else {}
    wanted = list(found) or spec.targets
    sized = [(each, size) for each in wanted for size in each.diameter or each.diameter_mm or ()]
    names = [_name(each, size) for each, size in sized]
    repeats = collections.Counter(names)
    sites = []
    for number, ((each, size), name) in enumerate(zip(sized, names, strict=True), start=1):
        own = name if repeats[name] == 1 else f"{name} (no. {number})"
        with concerning(f"target {own!r}"):
            sites.append(_placed(each, own, size, images, found.get(each), bool(spec.search)))
    return [_with_spare_places(site, sites, images) for site in sites]


def _name(spec: TargetSpec, size: float) -> str:
    label = f"{size:.3g} {'px' if spec.diameter else 'mm'}"
    if spec.name is None:
        return label
    return (
        spec.name if len(spec.diameter or spec.diameter_mm or ()) == 1 else f"{spec.name}, {label}"
    )


def _placed(
    spec: TargetSpec, name: str, size: float, images: ImageSet, patch: Floats | None, search: bool
) -> Site:
    volume = volume_of(images, "absent")
    spacing = volume.spacing
    pitch = spacing[0] if spacing and math.isclose(*spacing, rel_tol=0.01) else math.nan
    if (spec.center_mm or spec.diameter_mm) and math.isnan(pitch):
        raise InputError(
            f"lengths in mm need square pixels of known size, and the spacing is {spacing}; give "
            "spacing_mm, or lengths in pixels"
        )
    voxel = voxel_of(images) if images.volumetric else (1.0, 1.0)
    center: Point | None = spec.center or spec.center_mm
    if center and len(center) > len(voxel):
        raise InputError("its centre has three values; for volumes, give the set slices_per_case")
    if spec.center_mm and spacing:
        sides = (voxel[0] * spacing[1], *spacing)[-len(spec.center_mm) :]
        center = tuple(np.divide(spec.center_mm, sides).tolist())
    diameter, in_mm = (size, size * pitch) if spec.diameter else (size / pitch, size)
    place = center or position_table(spec)
    if search:
        shape, cuts, within = _window(spec, diameter, center), [], None
    else:
        shape = _region(spec, diameter, images, voxel)
        cuts = site_cuts(images, place or middle(volume.shape), shape)
        within, center = cuts[-1].middle, center if place else middle(volume.shape)
    profile = signal_image(spec, shape, diameter, within, voxel)
    if patch is not None and center:
        own = patch[region_box(patch.shape, center, shape)]
        if np.sum(own * profile) < _LIKE_A_DISK * np.linalg.norm(own) * np.linalg.norm(profile):
            profile = own
    signal = None if spec.contrast is None else spec.contrast * profile
    target = Target(shape, signal, diameter, within, name, spacing=voxel)
    shown = center[-2:] if center and not search else None
    return Site(target, cuts, shown, in_mm, spec.contrast or math.nan, profile, place=place)


def _region(spec: TargetSpec, diameter: float, images: ImageSet, voxel: Point) -> Shape:
    side = spec.region or max(32, 2 * math.ceil(diameter))
    if not images.volumetric:
        return side, side
    shortest = min(len(run) for each in class_slices(images) for run in each.runs)
    return (
        spec.region_slices or min(shortest, max(3, math.ceil(2 * diameter / voxel[0]))),
        side,
        side,
    )


def _window(spec: TargetSpec, diameter: float, center: Point | None) -> Shape:
    """What a search moves over the image. Its middle can lie on the lesion's centre."""
    odd = 2 * math.ceil(1.5 * diameter) + 1
    return tuple(spec.region or odd + round(2 * at) % 2 for at in center or (0, 0))


def _with_spare_places(site: Site, sites: Sequence[Site], images: ImageSet) -> Site:
    if not (images.absent_places or images.absent_area):
        return site
    if site.center is None:
        raise InputError("absent_places and absent_area need a target with one centre")
    others = [(each.center, each.target.diameter) for each in sites if each.center]
    places = spare_places(images, site.target.shape[0], site.center, others)
    return replace(site, spare=[site_cuts(images, place, site.target.shape) for place in places])


def _found_in(truth: TruthSpec, shape: Shape) -> dict[TargetSpec, Floats]:
    """Each patch that differs from the commonest central value and does not touch the border.

    It is given as a disk of the same sum, and as its own image with a peak of 1.
    """
    image = check.finite_floats(str(truth.file), file_image(truth))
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
