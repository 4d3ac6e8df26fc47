"""Reads a scan's inserts, and measures their edges."""

import math
from dataclasses import dataclass

import numpy as np

from dprime._support.arguments import Array, Point, require_finite
from dprime._support.messages import concerning
from dprime.errors import InputError
from dprime.files.regions import Cut, read_pixels
from dprime.files.volume import Volume
from dprime.quality import TaskTransferFunction
from dprime.quality.coarse import Grid
from dprime.quality.transfer import corrected, faint_transfer, insert_transfer
from dprime.specs.phantom import Insert, PhantomScan

_REACH = 5  # radii, which leaves room for a radius that was given too small


@dataclass(frozen=True, eq=False)
class MeasuredInsert:
    """`slices` are the numbers of those used, out of the `offered`."""

    spec: Insert
    transfer: TaskTransferFunction
    slices: Array
    offered: int


def measure_inserts(scan: PhantomScan) -> list[MeasuredInsert]:
    if not scan.inserts:
        return []
    spacing, cuts = scan.images.spacing(), []
    for insert in scan.inserts:
        with concerning(f"insert {insert.name!r}"):
            cuts.append(_cut(scan.images.within(insert.slices), spacing, *insert.in_mm(spacing)))
    needed = np.concatenate([cut.numbers for cut in cuts]).tolist()
    stacks, _ = read_pixels(scan.images.within(None).only(needed), cuts, with_mean=False)
    found = []
    for insert, cut, stack in zip(scan.inserts, cuts, stacks, strict=True):
        top, left = cut.corners[0] * spacing
        part, place = Grid(stack, spacing, (top, left)), insert.in_mm(spacing)
        with concerning(f"insert {insert.name!r}"):
            require_finite("its region", stack)
            if insert.low_contrast:
                transfer = faint_transfer(part, *place, choose_slices=not insert.slices)
            else:
                transfer = insert_transfer(part, *place, checks=True)
        transfer = corrected(transfer, spacing)
        found.append(MeasuredInsert(insert, transfer, cut.numbers[transfer.slices], len(stack)))
    return found


def _cut(volume: Volume, spacing: Point, center: Point, radius: float) -> Cut:
    middle, sides = np.divide(center, spacing), np.array(volume.shape)
    if (middle < 0).any() or (middle > sides - 1).any():
        raise InputError(
            "its centre ({:g}, {:g}) is outside the {} x {} image".format(*middle, *sides)
        )
    half = math.ceil(_REACH * radius / min(spacing)) + 4
    first, last = (np.clip(np.rint(middle) + step, 0, sides - 1) for step in (-half, half))
    rows, columns = (last - first + 1).astype(int).tolist()
    return Cut.at(volume, (first + last) / 2, (rows, columns))
