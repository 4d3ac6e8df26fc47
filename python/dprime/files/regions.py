"""Regions cut from images, of which one at a time is in memory."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dprime import limits
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime.cases import Regions
from dprime.errors import InputError
from dprime.files.volume import Volume
from dprime.pixels.geometry import Box, batch_size, middle, region_box


@dataclass(frozen=True, eq=False)
class Cut:
    """Regions of `size`, each about its row of `centers` in the image that has its number.

    A region of three sizes runs through the slices from that one on.
    """

    numbers: Array  # rising
    centers: Floats
    corners: Array
    size: Shape

    @classmethod
    def at(cls, volume: Volume, centers: ArrayLike, size: Shape, numbers: ArrayLike = ()) -> "Cut":
        """By default every image has one region, and the centres repeat until each has its own."""
        images = np.asarray(numbers if np.size(numbers) else volume.numbers)
        points = np.reshape(centers, (-1, 2)).astype(float)
        corners = [[side.start for side in region_box(volume.shape, at, size)] for at in points]
        turns = np.arange(len(images)) % len(points)
        return cls(images, points[turns], np.array(corners)[turns], size)

    @classmethod
    def through(cls, volume: Volume, places: Sequence[tuple[range, Point]], size: Shape) -> "Cut":
        """Regions about places within runs of slices. One with a skipped slice is left out."""
        rows = []
        for run, place in places:
            box = region_box((len(run), *volume.shape), place, size)
            if volume.skipped.isdisjoint(slices := run[box[0].start : box[0].stop]):
                rows.append((slices[0], place, [side.start for side in box]))
        if not rows:
            raise InputError(f"every case of {volume.name} holds a slice that is left out")
        numbers, centers, corners = map(np.array, zip(*sorted(rows), strict=True))
        return cls(numbers, centers.astype(float), corners, size)

    @classmethod
    def whole(cls, volume: Volume) -> "Cut":
        return cls.at(volume, middle(volume.shape), volume.shape)

    @property
    def box(self) -> Box:
        """That of the first region."""
        corner = self.corners[0].tolist()
        return tuple(slice(at, at + n) for at, n in zip(corner, self.size, strict=True))

    @property
    def middle(self) -> Point:
        """Where a typical centre lies in its region, which is cut on whole pixels."""
        return tuple(np.median(self.centers - self.corners, axis=0).tolist())


@dataclass(frozen=True, eq=False)
class Streamed:
    """One box of a volume's images, as a `Source`."""

    volume: Volume
    numbers: Array  # rising
    box: Box
    groups: Array | None = None

    @property
    def name(self) -> str:
        return self.volume.name

    @property
    def shape(self) -> Shape:
        return tuple(side.stop - side.start for side in self.box)

    @property
    def padding(self) -> tuple[float, float] | None:
        return self.volume.padding

    @property
    def simulated(self) -> bool:
        return self.volume.simulated

    def batches(self) -> Iterator[tuple[Array, Array]]:
        parts = (
            (n, image[self.box].copy()) for n, image in self.volume.read(self.numbers.tolist())
        )
        while batch := list(itertools.islice(parts, batch_size(self.shape))):
            numbers, pixels = zip(*batch, strict=True)
            yield self.numbers.searchsorted(numbers), np.array(pixels)


def read_pixels(
    volume: Volume, cuts: Sequence[Cut], *, with_mean: bool = True, planes: Array | None = None
) -> tuple[list[Array], Floats]:
    """One stack for each cut, and the mean image.

    With `planes`, that is a volume, and they give each image's slice in it, or -1.
    """
    stacks: list[Array] = []
    slices = np.zeros(volume.total, int) if planes is None else planes
    counts = np.bincount(slices[volume.numbers] + 1)[1:]
    total = np.zeros((len(counts), *(volume.shape if with_mean else (0, 0))))
    for number, image in volume.images():
        dtype = np.result_type(image, *stacks[:1]).newbyteorder("=")
        if not stacks or dtype != stacks[0].dtype:
            shapes = [(len(cut.numbers), *cut.size) for cut in cuts]
            size = sum(map(math.prod, shapes)) * dtype.itemsize
            limits.require_memory(size, f"the images of {volume.name}", "read fewer, or regions")
            stacks = [stack.astype(dtype) for stack in stacks] or [
                np.zeros(s, dtype) for s in shapes
            ]
        for stack, cut in zip(stacks, cuts, strict=True):
            *depth, rows, columns = cut.size
            for index in range(
                *cut.numbers.searchsorted([number + 1 - max([1, *depth]), number + 1])
            ):
                top, left = cut.corners[index][-2:]
                place = stack[index, number - cut.numbers[index]] if depth else stack[index]
                place[:] = image[top : top + rows, left : left + columns]
        if with_mean and slices[number] >= 0:
            total[slices[number]] += image
    total /= np.maximum(counts, 1)[:, None, None]
    return stacks, total[0] if planes is None else total


def read_regions(
    volume: Volume, cuts: Sequence[Cut], planes: Array | None = None
) -> tuple[list[Regions], Floats]:
    """The regions of each cut, which must be finite, and the mean image."""
    stacks, mean = read_pixels(volume, cuts, planes=planes)
    name, known = f"the region of {volume.name}", (None, volume.padding, volume.simulated)
    regions = [
        Regions(name, stack, cut.numbers, cut.centers, *known)
        for stack, cut in zip(stacks, cuts, strict=True)
    ]
    for each in regions:
        each.summary.moments()
    return regions, mean
