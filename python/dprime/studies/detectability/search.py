"""A set's images and a target, as a search."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from dprime._support.arguments import Array, Floats
from dprime.cases import Regions
from dprime.errors import InputError
from dprime.evaluation.searching.task import (
    SearchTask,
    full_width,
    random_places,
)
from dprime.evaluation.task import assumed_bright
from dprime.evaluation.twins import Rendering
from dprime.files.positions import Positions
from dprime.files.regions import Streamed
from dprime.pixels.geometry import Box, region_box, squared_radii
from dprime.pixels.scanning import places
from dprime.sources.pictures import search_area
from dprime.sources.regions import listed_lesions
from dprime.sources.targets import Site, carriers
from dprime.sources.twins import Method, contrast_kept, on_disk, witness
from dprime.sources.volumes import class_volumes
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.specs.search import SearchKeys
from dprime.specs.sets import ImageSet
from dprime.studies.privacy import only_regions

_EXAMPLES = 4
_CHECKED_SIDE = 32


@dataclass(frozen=True, eq=False)
class SearchedArea:
    """The part of the images that was read begins at `origin`. `numbers` are the present ones'."""

    origin: Floats
    numbers: Array
    examples: Array
    example_numbers: Array


class ProcessedScans:
    """A search goes over its images many times, so it keeps what the function returns."""

    def __init__(self, method: Method) -> None:
        self._method, self.scans = method, method.scans
        self._bare = on_disk(map(method.output, range(len(self.scans.numbers))))
        self.witness = witness(self._bare[0])

    def absent(self, box: Box) -> Regions:
        return self._as_source(self._bare[:, *box])

    def with_twins(self, task: SearchTask, box: Box) -> SearchTask:
        """For a task whose images are this `box` of the scans."""

        def twin(index: int, lesions: Floats) -> Array:
            boxes = [
                region_box(self.scans.volume.shape, at, task.target.shape)
                for at in lesions + task.origin
            ]
            return self._method.output(index, np.asarray(task.target.signal), boxes)[box]

        twins = self._as_source(on_disk(itertools.starmap(twin, enumerate(task.lesions))))
        task = replace(task, twins=twins)
        return replace(task, rendered=sum(_changes(task), np.zeros(1)) / len(task.lesions))

    def rendering(self, task: SearchTask, confidence: float) -> tuple[Rendering, Array]:
        """With pictures of one lesion and of the twins' mean difference."""
        absent, twins = cast("tuple[Regions, Regions]", (task.absent, task.twins))
        kept = [contrast_kept(change, np.asarray(task.target.signal)) for change in _changes(task)]
        window = task.window_at(task.lesions[0][0])
        too_fine = self._method.is_too_fine(absent.pixels[:_EXAMPLES, *window])
        return (
            Rendering.of(np.array(kept), self.scans.blocks, confidence, too_fine=too_fine),
            np.array([twins.pixels[0][window], task.rendered]),
        )

    def _as_source(self, pixels: Array) -> Regions:
        """The scans were checked as they came, and what a function makes of them is no fault."""
        scans, places = self.scans, np.zeros((len(pixels), 2))
        groups = scans.blocks if scans.share_noise else None
        return Regions(scans.volume.name, pixels, scans.numbers, places, groups, simulated=True)


def _changes(task: SearchTask) -> Iterator[Array]:
    """For each scan, the twins' difference about its first lesion."""
    absent, twins = cast("tuple[Regions, Regions]", (task.absent, task.twins))
    for without, holding, lesions in zip(absent.pixels, twins.pixels, task.lesions, strict=True):
        window = task.window_at(lesions[0])
        yield holding[window] - without[window]


def checked_box(spec: DetectabilitySpec, images: ImageSet, site: Site) -> Box:
    """A region amid the searched area, in which the scans are checked."""
    mask = _area(spec, images, site)
    size = np.minimum(_CHECKED_SIDE, [side.stop - side.start for side in _around(mask, (1, 1))])
    center = np.median(np.argwhere(mask), axis=0).clip(size / 2, mask.shape - size / 2 - 1 / 2)
    return region_box(mask.shape, center - 1 / 4, tuple(size.tolist()))


def search_of(
    spec: DetectabilitySpec,
    images: ImageSet,
    site: Site,
    sites: Sequence[Site],
    seed: int,
    processed: ProcessedScans | None,
) -> tuple[SearchTask, SearchedArea]:
    assert spec.search is not None
    volumes, target = class_volumes(images), site.target
    mask = _area(spec, images, site)
    for other in () if spec.inserted else sites:  # they would pass for false marks
        if isinstance(other.place, tuple) and other.place != site.place:
            clear = other.target.diameter + target.diameter
            mask &= squared_radii(mask.shape, other.place) > clear**2
    box = _around(mask, target.shape)
    origin, mask = np.array([side.start for side in box], float), mask[box]
    numbers = [processed.scans.numbers] if processed else [each.numbers for each in volumes]
    if site.place is None:
        allowed = places(mask.shape, target.shape, mask)
        lesions = random_places(allowed, target.shape, len(numbers[0]), spec.search.signals, seed)
    elif isinstance(site.place, Positions):
        by_image = itertools.groupby(listed_lesions(images, site.place)[-1], lambda row: row[0])
        found = {number: np.array([at for _, at in own]) - origin for number, own in by_image}
        numbers[-1], lesions = np.array(list(found)), list(found.values())
    else:
        lesions = [site.place - origin[None]] * len(numbers[-1])
    size = images.group_size
    absent, *present = (
        Streamed(volume, own, box, 2 * (own // size) + side if size else None)
        for side, (volume, own) in enumerate(zip(volumes, numbers, strict=True))
    )
    task = SearchTask(
        absent=processed.absent(box) if processed else absent,
        present=present[0] if present else None,
        lesions=lesions,
        target=target,
        radius=(spec.search.radius or 0) * site.carrier.zoom or full_width(site.profile),
        mask=mask,
        display=spec.built_display(),
        region_mean=spec.region_mean or ("ignored" if processed else None),
        endpoint=spec.search.endpoint,
        origin=(origin[0], origin[1]),
    )
    if processed:
        task = processed.with_twins(task, box)
    if target.signal is None:
        task = task.with_target(assumed_bright(target, site.profile, task.cases))
    rows, shown = (each[:_EXAMPLES] for each in next(task.shown(with_signal=True)))
    if any(volume.annotated for volume in volumes):
        side = max(target.shape)
        around = ([(at, side) for at in task.lesions[row]] for row in rows)
        shown = np.array(list(map(only_regions, shown, around)))
    return task, SearchedArea(origin, numbers[-1], shown.astype(np.float32), numbers[-1][rows])


def _area(spec: DetectabilitySpec, images: ImageSet, site: Site) -> Array:
    assert spec.search is not None
    mask = _common_area(spec, spec.search, site)
    if circle := images.absent_area:
        return np.asarray(mask & (squared_radii(mask.shape, circle.center) <= circle.radius**2))
    return mask


def _common_area(spec: DetectabilitySpec, search: SearchKeys, site: Site) -> Array:
    """In the site's own images: the part of the reference's area that every set can search."""
    own, every, shape = site.carrier, carriers(spec), class_volumes(spec.anchor)[0].shape
    placed = all(each.shift is not None for each in every)
    if not (placed or search.size or search.file):
        return search_area(search, own.shape)
    mask = search_area(search, shape)
    if placed and any(each.moves for each in every):
        for each in every:
            mask &= each.shows(shape, max(site.target.shape) / own.zoom / 2)
    return own.image(mask, order=0)


def _around(mask: Array, window: tuple[int, ...]) -> Box:
    """The part of an image that the template can touch."""
    if not mask.any():
        raise InputError("the area to search is empty")
    inside = np.argwhere(mask)
    first = np.maximum(0, inside.min(axis=0) - np.array(window) // 2)
    last = np.minimum(mask.shape, inside.max(axis=0) + (np.array(window) + 1) // 2)
    return tuple(map(slice, first.tolist(), last.tolist()))
