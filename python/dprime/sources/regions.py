"""Cuts the regions of each class from the user's images."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dprime._support.arguments import Array, Floats, Point, Shape
from dprime._support.messages import concerning
from dprime.cases import Cases, Regions
from dprime.errors import InputError
from dprime.files.positions import Positions
from dprime.files.regions import Cut, read_regions
from dprime.sources.kept import kept
from dprime.sources.volumes import class_slices, class_volumes
from dprime.specs.images import ImageClasses, WithPositions
from dprime.specs.inputs import opened
from dprime.specs.sets import ImageSet

_MOST_VOXELS = 1 << 23


class SiteCases(NamedTuple):
    """The cases of each site, and each class's mean image or volume from `first_slice` on."""

    cases: list[Cases]
    means: list[Floats]
    first_slice: int = 0


@kept
def position_table(section: WithPositions) -> Positions | None:
    with concerning(str(section.positions)):
        return None if section.positions is None else Positions(opened(section.positions))


def listed_lesions(images: ImageClasses, table: Positions) -> list[list[tuple[int, Point]]]:
    """For each class, the image and the place of each row that names one of its images."""
    *absent, holding = class_volumes(images)
    listed = [*(table.within(volume, besides=holding) for volume in absent), table.within(holding)]
    if not listed[-1]:
        raise InputError(f"the table of positions names no image of {holding.name}")
    return listed


def site_cuts(images: ImageClasses, place: Point | Positions, size: Shape) -> list[Cut]:
    """One site in each class. Absent images that a table omits take the lesions' places."""
    if isinstance(images, ImageSet) and len(size) == 3:
        return _cuts_through_slices(images, place, size)
    volumes = class_volumes(images)
    if not isinstance(place, Positions):
        return [Cut.at(volume, place, size) for volume in volumes]
    listed = listed_lesions(images, place)
    return [
        Cut.at(volume, [at for _, at in own or listed[-1]], size, [image for image, _ in own])
        for volume, own in zip(volumes, listed, strict=True)
    ]


def _cuts_through_slices(images: ImageSet, place: Point | Positions, size: Shape) -> list[Cut]:
    classes = class_slices(images)
    if not isinstance(place, Positions):
        return [slices.cut(itertools.repeat(place), size) for slices in classes]
    listed = listed_lesions(images, place)
    # A place in a whole volume is the same in any other, but one in a long scan is not.
    lesions = classes[-1].within_scans(listed[-1])
    centers = [at if images.slices_per_case == "all" else at[1:] for _, at in lesions]
    return [
        Cut.through(slices.volume, slices.within_scans(own), size)
        if own
        else slices.cut(itertools.cycle(centers), size)
        for slices, own in zip(classes, listed, strict=True)
    ]


def read_sites(
    images: ImageClasses, sites: Sequence[list[Cut]], spare: Sequence[Sequence[list[Cut]]] = ()
) -> SiteCases:
    """Each image is read once, for the cuts of all the sites and their spare places."""
    volumes = class_volumes(images)
    every = [*sites, *(cuts for places in spare for cuts in places)]
    fixed = (cuts for cuts in sites if not np.ptp(cuts[-1].corners, axis=0).any())
    planes, first = _planes(images, next(fixed, sites[0]))
    read = [
        read_regions(volume, [cuts[i] for cuts in every], planes[i])
        for i, volume in enumerate(volumes)
    ]
    by_site = zip(*(regions for regions, _ in read), strict=True)
    cases = [Cases.of(_grouped(own, images.group_size), volumes[0].spacing) for own in by_site]
    rest = iter(cases[len(sites) :])
    for index, places in enumerate(spare):
        cases[index] = replace(cases[index], spare=[next(rest) for _ in places])
    return SiteCases(cases[: len(sites)], [mean for _, mean in read], first)


def _planes(images: ImageClasses, cuts: Sequence[Cut]) -> tuple[Sequence[Array | None], int]:
    """Each image's slice in a mean of the cases, which are aligned on these regions.

    It has as many slices as every case has and memory allows. Its first slice is returned too.
    """
    if not (isinstance(images, ImageSet) and images.volumetric):
        return [None] * len(cuts), 0
    classes, before, after = class_slices(images), [], []
    for slices, cut in zip(classes, cuts, strict=True):
        ends = np.sort([run.stop for run in (*slices.runs, *slices.scans)])
        before.append(int(cut.corners[:, 0].min()))
        after.append(int((ends[ends.searchsorted(cut.numbers, "right")] - cut.numbers).min()))
    depth = cuts[0].size[0]
    room = max(0, _MOST_VOXELS // math.prod(classes[0].volume.shape) - depth) // 2
    above = min(*before, room)
    count = above + max(depth, min(*after, depth + room))
    planes = [np.full(slices.volume.total, -1) for slices in classes]
    for own, cut in zip(planes, cuts, strict=True):
        own[cut.numbers[:, None] - above + np.arange(count)] = np.arange(count)
    return planes, int(cuts[-1].corners[0, 0]) - above


def _grouped(classes: Sequence[Regions], size: int | None) -> Sequence[Regions]:
    """The regions of one scan, or of one image, share noise. Each class has its own."""
    if not (size or any((np.diff(regions.numbers) == 0).any() for regions in classes)):
        return classes
    return [
        replace(regions, groups=2 * (regions.numbers // (size or 1)) + side)
        for side, regions in enumerate(classes)
    ]
