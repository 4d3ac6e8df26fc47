"""A set's images and a target, as a search."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dprime._support.arguments import Array, Floats
from dprime.errors import InputError
from dprime.evaluation.searching.task import (
    SearchTask,
    full_width,
    random_places,
)
from dprime.evaluation.task import assumed_bright
from dprime.files.positions import Positions
from dprime.files.regions import Streamed
from dprime.pixels.geometry import Box, squared_radii
from dprime.pixels.scanning import places
from dprime.sources.pictures import search_area
from dprime.sources.regions import listed_lesions
from dprime.sources.targets import Site, carriers
from dprime.sources.volumes import class_volumes
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.specs.search import SearchKeys
from dprime.specs.sets import ImageSet
from dprime.studies.privacy import only_regions

_EXAMPLES = 4


@dataclass(frozen=True, eq=False)
class SearchedArea:
    """The part of the images that was read begins at `origin`. `numbers` are the present ones'."""

    origin: Floats
    numbers: Array
    examples: Array
    example_numbers: Array


def search_of(
    spec: DetectabilitySpec, images: ImageSet, site: Site, sites: Sequence[Site], seed: int
) -> tuple[SearchTask, SearchedArea]:
    assert spec.search is not None
    volumes, target = class_volumes(images), site.target
    mask = _area(spec, spec.search, site)
    for other in () if spec.inserted else sites:  # they would pass for false marks
        if isinstance(other.place, tuple) and other.place != site.place:
            clear = other.target.diameter + target.diameter
            mask &= squared_radii(mask.shape, other.place) > clear**2
    box = _around(mask, target.shape)
    origin, mask = np.array([side.start for side in box], float), mask[box]
    numbers = [each.numbers for each in volumes]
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
        absent=absent,
        present=present[0] if present else None,
        lesions=lesions,
        target=target,
        radius=(spec.search.radius or 0) * site.carrier.zoom or full_width(site.profile),
        mask=mask,
        display=spec.built_display(),
        region_mean=spec.region_mean,
        endpoint=spec.search.endpoint,
        origin=(origin[0], origin[1]),
    )
    if target.signal is None:
        task = task.with_target(assumed_bright(target, site.profile, task.cases))
    rows, shown = (each[:_EXAMPLES] for each in next(task.shown(with_signal=True)))
    if any(volume.annotated for volume in volumes):
        side = max(target.shape)
        around = ([(at, side) for at in task.lesions[row]] for row in rows)
        shown = np.array(list(map(only_regions, shown, around)))
    return task, SearchedArea(origin, numbers[-1], shown.astype(np.float32), numbers[-1][rows])


def _area(spec: DetectabilitySpec, search: SearchKeys, site: Site) -> Array:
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
