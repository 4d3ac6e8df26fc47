"""Where the targets lie in a set's pixels."""

import collections
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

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
from dprime.sources.carrying import Carrier, carrier
from dprime.sources.kept import kept
from dprime.sources.pictures import file_image, signal_image
from dprime.sources.places import spare_places
from dprime.sources.regions import position_table, site_cuts
from dprime.sources.volumes import class_slices, class_volumes, volume_of, voxel_of
from dprime.specs.kinds.detectability import DetectabilitySpec, TargetSpec, TruthSpec
from dprime.specs.sets import Area, ImageSet

_MOST_FOUND = 200
_LEAST_REGION = 32
_NINE_REGIONS = 2.2  # of a region's side, the radius that holds three by three
_MIDDLE_SHARE = 1 / 3  # of a scan's side; a circle of this radius lies within most objects
_LIKE_A_DISK = 0.88  # the correlation below which a patch is its own profile


@dataclass(frozen=True, eq=False)
class Site:
    """A target with each class's regions. `center` is None if each image has its own.

    `spare` are further places in the absent images. A search has no regions, and its `place` is
    that of the lesions, or None for random ones. `carrier` leads here from the reference set.
    """

    target: Target
    cuts: list[Cut]
    center: Point | None
    diameter_mm: float
    contrast: float
    profile: Floats
    carrier: Carrier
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


class _Lesion(NamedTuple):
    """One size and contrast of a target, with its patch if it was found in a truth."""

    spec: TargetSpec
    size: float
    contrast: float | None
    patch: Floats | None

    @property
    def name(self) -> str:
        spec = self.spec
        if spec.name and len(spec.lesions) == 1:
            return spec.name
        parts = [spec.name] if spec.name else []
        parts.append(f"{self.size:.3g} {'px' if spec.diameter else 'mm'}")
        if len(spec.contrast or ()) > 1:
            parts.append(f"contrast {self.contrast:g}")
        return ", ".join(parts)


@kept
def carriers(spec: DetectabilitySpec) -> list[Carrier]:
    """For each set."""
    first, found = None, []
    if any(images.center for images in spec.sets):
        searched = spec.search.center if spec.search else None
        first = _center(_wanted(spec)[0][0], spec.anchor) or searched
    for images in spec.sets:
        with concerning(f"set {images.label!r}"):
            found.append(carrier(spec.anchor, images, first))
    return found


def _wanted(spec: DetectabilitySpec) -> list[tuple[TargetSpec, Floats | None]]:
    """Each target, with its patch if it was found in a truth."""
    if spec.truth is None:
        return [(target, None) for target in spec.targets]
    return list(_found_in(spec.truth, volume_of(spec.anchor, "absent").shape).items())


def place_targets(spec: DetectabilitySpec, index: int) -> list[Site]:
    """Each target is placed in the reference set, and carried from there to this one."""
    images, carried = spec.sets[index], carriers(spec)[index]
    lesions = [
        _Lesion(each, size, contrast, patch)
        for each, patch in _wanted(spec)
        for size, contrast in each.lesions
    ]
    repeats, sites = collections.Counter(lesion.name for lesion in lesions), []
    for number, lesion in enumerate(lesions, start=1):
        name = lesion.name if repeats[lesion.name] == 1 else f"{lesion.name} (no. {number})"
        with concerning(f"target {name!r}"):
            sites.append(_placed(spec, lesion, name, images, carried))
    if spec.search:
        return sites
    if spec.from_twins:  # each target has the scans to itself
        return [_with_spare_places(site, [], images, _area_for(site, images)) for site in sites]
    return [_with_spare_places(site, sites, images, images.absent_area) for site in sites]


def _area_for(site: Site, images: ImageSet) -> Area | None:
    """Twins that are given no place at all take the middle of the scan."""
    if images.absent_area or images.absent_places or site.place:
        return images.absent_area
    shape = volume_of(images, "absent").shape
    radius = max(_MIDDLE_SHARE * min(shape), _NINE_REGIONS * site.target.shape[0])
    return Area(center=cast("tuple[float, float]", middle(shape)), radius=radius)


def _pitch(spec: TargetSpec, images: ImageSet) -> float:
    """The side of a pixel in mm, or NaN."""
    spacing = volume_of(images, "absent").spacing
    pitch = spacing[0] if spacing and math.isclose(*spacing, rel_tol=0.01) else math.nan
    if (spec.center_mm or spec.diameter_mm) and math.isnan(pitch):
        raise InputError(
            f"lengths in mm need square pixels of known size, and the spacing is {spacing}; give "
            "spacing_mm, or lengths in pixels"
        )
    return pitch


def _voxel(images: ImageSet) -> Point:
    return voxel_of(images) if images.volumetric else (1.0, 1.0)


def _center(spec: TargetSpec, images: ImageSet) -> Point | None:
    """In the pixels of the reference set."""
    voxel, spacing = _voxel(images), volume_of(images, "absent").spacing
    if len(spec.center or spec.center_mm or ()) > len(voxel):
        raise InputError("its centre has three values; for volumes, give the set slices_per_case")
    if spec.center_mm and spacing:
        sides = (voxel[0] * spacing[1], *spacing)[-len(spec.center_mm) :]
        return tuple(np.divide(spec.center_mm, sides).tolist())
    return spec.center


def _placed(
    study: DetectabilitySpec, lesion: _Lesion, name: str, images: ImageSet, carried: Carrier
) -> Site:
    spec, size, contrast, patch = lesion
    anchor, whole, voxel = study.anchor, volume_of(images, "absent").shape, _voxel(images)
    pitch = _pitch(spec, anchor)
    given, in_mm = (size, size * pitch) if spec.diameter else (size / pitch, size)
    center, diameter = _center(spec, anchor), given * carried.zoom
    center = center and carried.place(center)
    place = center or _table(spec, anchor, carried)
    if study.search:
        shape, cuts, within = (
            _window(spec, diameter + spec.blur * carried.zoom, center, carried),
            [],
            None,
        )
    else:
        shape = _region(spec, given + 2 * spec.blur, study, images, carried)
        area = images.absent_area if study.from_twins else None
        unplaced = area.center if area else middle(whole)
        cuts = site_cuts(images, place or unplaced, shape)
        within, center = cuts[-1].middle, center if place else unplaced
    profile = signal_image(spec, shape, diameter, within, voxel, carried.turned, carried.zoom)
    if patch is not None and center:
        own = carried.image(patch, order=1)[region_box(whole, center, shape)]
        if np.sum(own * profile) < _LIKE_A_DISK * np.linalg.norm(own) * np.linalg.norm(profile):
            profile = own
    signal = None if contrast is None else contrast * profile
    target = Target(shape, signal, diameter, within, name, spacing=voxel)
    shown = center[-2:] if center and not study.search else None
    return Site(target, cuts, shown, in_mm, contrast or math.nan, profile, carried, place=place)


def _table(spec: TargetSpec, anchor: ImageSet, carried: Carrier) -> Positions | None:
    """A row that names an image of the reference is in its pixels."""
    table = position_table(spec)
    if table is None or not carried.moves:
        return table
    return table.carried_from(class_volumes(anchor), carried.place)


def _region(
    spec: TargetSpec, diameter: float, study: DetectabilitySpec, images: ImageSet, carried: Carrier
) -> Shape:
    """It covers as much of the object in every set. The `diameter` is that in the reference."""
    side = carried.pixels(spec.region or max(_LEAST_REGION, 2 * math.ceil(diameter)))
    if not images.volumetric:
        return side, side
    step = _voxel(study.anchor)[0]
    rooms = (
        min(len(run) for slices in class_slices(each) for run in slices.runs)
        / abs(own.slices.scale)
        for each, own in zip(study.sets, carriers(study), strict=True)
    )
    depth = spec.region_slices or min(*rooms, max(3, math.ceil(2 * diameter / step)))
    return max(2, round(depth * abs(carried.slices.scale))), side, side


def _window(spec: TargetSpec, diameter: float, center: Point | None, carried: Carrier) -> Shape:
    """What a search moves over the image. Its middle can lie on the lesion's centre."""
    if spec.region:
        return (carried.pixels(spec.region),) * 2
    odd = 2 * math.ceil(1.5 * diameter) + 1
    return tuple(odd + round(2 * at) % 2 for at in center or (0, 0))


def _with_spare_places(
    site: Site, sites: Sequence[Site], images: ImageSet, area: Area | None
) -> Site:
    if not (images.absent_places or area):
        return site
    if site.center is None:
        raise InputError("absent_places and absent_area need a target with one centre")
    others = [(each.center, each.target.diameter) for each in sites if each.center]
    places = spare_places(images, area, site.target.shape[0], site.center, others)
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
        stated = truth.contrast if truth.mask else contrast
        disk = TargetSpec(
            center=(float(row), float(column)),
            diameter=(diameter,),
            contrast=None if stated is None else (stated,),
            region=truth.region,
        )
        found[disk] = patch / contrast
    if not found:
        raise InputError(f"{truth.file} shows no target on a flat background")
    return dict(sorted(found.items(), key=lambda item: item[0].diameter or ()))
