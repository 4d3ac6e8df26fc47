"""Where the targets lie in a set's pixels."""

import collections
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from dprime import _arguments as check
from dprime import limits
from dprime._arguments import Array, Floats, Point, Shape
from dprime._messages import concerning
from dprime.cases.cases import same_spacing
from dprime.errors import InputError, PremiseError
from dprime.files.regions import Cut
from dprime.observers import Target
from dprime.pixels import offsets
from dprime.specs.kinds.detectability import DetectabilitySpec, ImageSet, TargetSpec, TruthSpec

_MOST_FOUND, _MOST_PLACES = 200, 100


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
    spare: list[Cut]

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
    wanted = _found_in(spec.truth, images.volume("absent").shape) if spec.truth else spec.targets
    sized = [(each, size) for each in wanted for size in each.diameter or each.diameter_mm or ()]
    names = [_name(each, size) for each, size in sized]
    repeats = collections.Counter(names)
    targets = []
    for number, ((each, size), name) in enumerate(zip(sized, names, strict=True), start=1):
        own = name if repeats[name] == 1 else f"{name} (no. {number})"
        with concerning(f"target {own!r}"):
            targets.append(_placed(each, own, size, images))
    return targets


def _name(spec: TargetSpec, size: float) -> str:
    label = f"{size:.3g} {'px' if spec.diameter else 'mm'}"
    if spec.name is None:
        return label
    return (
        spec.name if len(spec.diameter or spec.diameter_mm or ()) == 1 else f"{spec.name}, {label}"
    )


def _placed(spec: TargetSpec, name: str, size: float, images: ImageSet) -> Site:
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
    signal = None if spec.contrast is None else spec.contrast * profile
    target = Target((side, side), signal, diameter, cuts[-1].middle, name)
    return Site(
        target,
        cuts,
        center,
        in_mm,
        spec.contrast or math.nan,
        profile,
        _spare(images, side, center),
    )


def _spare(images: ImageSet, side: int, center: Point | None) -> list[Cut]:
    """The listed places and those that fill the area, less any that overlap an earlier one."""
    volume, places = images.volume("absent"), list(images.absent_places)
    if (area := images.absent_area) is not None:
        reach = int(min(area.radius, max(volume.shape)) // side) + 1
        # The grid passes through the target, so that its neighbours touch it without overlap.
        origin = np.array(center or area.center)
        steps = np.rint((area.center - origin) / side) + list(
            itertools.product(range(-reach, reach + 1), repeat=2)
        )
        grid = origin + side * steps
        inside = np.hypot(*(np.abs(grid - area.center) + side / 2).T) <= area.radius
        inside &= ((grid >= side / 2) & (grid <= np.subtract(volume.shape, side / 2 + 1))).all(
            axis=1
        )
        if not inside.any():
            raise InputError(f"absent_area holds no region of {side} pixels; enlarge it")
        places += sorted(map(tuple, grid[inside].tolist()), key=lambda at: math.dist(at, origin))
    if places and center is None:
        raise InputError("absent_places and absent_area need a target with one centre")
    taken = [center] if center else []
    for place in places:
        if (
            len(taken) < _MOST_PLACES
            and np.abs(np.subtract(taken, place)).max(axis=1).min() > side - 0.5
        ):
            taken.append(place)
    return [Cut.at(volume, place, (side, side)) for place in taken[1:]]


def require_one_pixel_size(spec: DetectabilitySpec) -> None:
    """A length in pixels is another length, and a centre another place, at another spacing."""
    known = [(each.label, pitch) for each in spec.sets if (pitch := each.volume("absent").spacing)]
    in_pixels = spec.truth or any(each.center or each.diameter for each in spec.targets)
    for label, pitch in known if in_pixels else ():
        if not same_spacing(known[0][1], pitch):
            raise PremiseError(
                f"set {known[0][0]!r} has pixels of {known[0][1]} mm and set {label!r} of {pitch} "
                "mm; give each target's center_mm and diameter_mm"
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


def _found_in(truth: TruthSpec, shape: Shape) -> list[TargetSpec]:
    """Each patch that differs from the commonest central value and does not touch the border."""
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
    found = []
    for label in sorted(set(range(1, count + 1)) - border):
        patch = np.where(labels == label, difference, 0)
        contrast = float(patch.flat[np.abs(patch).argmax()])
        row, column = ndimage.center_of_mass(np.abs(patch))
        diameter = 2 * math.sqrt(np.abs(patch).sum() / abs(contrast) / math.pi)
        found.append(
            TargetSpec(
                center=(float(row), float(column)),
                diameter=(diameter,),
                contrast=truth.contrast if truth.mask else contrast,
                region=truth.region,
            )
        )
    if not found:
        raise InputError(f"{truth.file} shows no target on a flat background")
    return sorted(found, key=lambda target: target.diameter or ())
