"""Lays the squares and the rods of an earlier scan of a phantom onto a surveyed one."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dprime._support.arguments import Array, Point
from dprime.files.volume import Volume
from dprime.quality.outline import SOLID
from dprime.quality.registration import Layout, Mark, Registration, SliceMap, register
from dprime.quality.spectrum import LEAST_SIDE
from dprime.quality.surveying import Survey
from dprime.quality.uniformity import Square

_FAINT_HU, _FAINT_SDS = 30, 3
_LEAST_SHARED = 0.5  # of the earlier squares, and of their slices, for them to be worth keeping


class Surveyed(NamedTuple):
    volume: Volume
    pixels: Array
    spacing: Point
    found: Survey


def layout_of(noise: Surveyed, rods: Surveyed) -> Layout:
    """As the surveys have it. They are one unless the noise has slices or images of its own."""
    found, outline = noise.found, noise.found.outline
    if found.squares:
        outline = outline[outline["slice"].isin(found.noise_slices)]
    axis = outline[["row", "column", "radius"]].median() * [*noise.spacing, noise.spacing[1]]
    return Layout(
        rods=_marks(rods),
        outline=None if outline.empty else tuple(axis),
        squares=[tuple(np.multiply(center, noise.spacing)) for center in found.squares],
        side=found.square_size * noise.spacing[1],
        noise_slices=noise.volume.numbers[found.noise_slices].tolist(),
        thickness=rods.volume.technique.thickness_mm,
    )


def _marks(scan: Surveyed) -> list[Mark]:
    marks, numbers = [], scan.volume.numbers.tolist()
    for number, rod in enumerate(scan.found.inserts.to_dict("records"), start=1):
        center = rod["row"] * scan.spacing[0], rod["column"] * scan.spacing[1]
        slices = range(numbers[rod["first_slice"]], numbers[rod["last_slice"]] + 1)
        faint = abs(rod["contrast"]) < max(_FAINT_HU, _FAINT_SDS * min(rod["noise_sd"], _FAINT_HU))
        radius = rod["radius"] * scan.spacing[1]
        marks.append(Mark(f"rod {number}", center, radius, rod["contrast"], slices, faint))
    return marks


def followed(
    earlier: Layout,
    own: Layout,
    noise: Surveyed,
    rods: Surveyed,
    *,
    own_scan: bool,
    size: int | None,
) -> Layout:
    """`own_scan` says that the noise is not from the rods' scan, and `size` is the user's."""
    registration = register(earlier, own)
    runs = [
        noise.volume.numbers[run].tolist()
        for run in (noise.found.noise_slices, *noise.found.uniform)
    ]

    def shared(mapping: SliceMap) -> list[int]:
        wanted = mapping.of(earlier.noise_slices) if earlier.noise_slices else ()
        return max(([number for number in run if number in wanted] for run in runs), key=len)

    mapping = max(registration.slice_maps(), key=lambda each: len(shared(each)), default=None)
    if mapping:
        own = replace(own, rods=_rods(earlier, own, registration, mapping, rods))
    if own_scan:
        registration, mapping = register(replace(earlier, rods=()), own), None
    slices: Sequence[int] = own.noise_slices
    if mapping and len(shared(mapping)) >= _LEAST_SHARED * len(
        mapping.of(earlier.noise_slices or [0])
    ):
        slices = shared(mapping)
    elif not earlier.is_as_wide_as(own):
        return own
    side = round(earlier.side / noise.spacing[1])
    if not (earlier.squares and slices) or side < LEAST_SIDE or size not in (None, side):
        return own
    beside = [] if own_scan else [rod for rod in own.rods if set(rod.slices) & set(slices)]
    squares = _sound_squares(registration.place(earlier.squares), side, slices, noise, beside)
    if len(squares) < _LEAST_SHARED * len(earlier.squares):
        return own
    return replace(own, squares=squares, side=side * noise.spacing[1], noise_slices=slices)


def _rods(
    earlier: Layout, own: Layout, registration: Registration, mapping: SliceMap, scan: Surveyed
) -> list[Mark]:
    """The earlier ones under their names, and then any new ones.

    The earlier scan and the plain rods place a faint rod better than its own edge does.
    """
    twins, marks = dict(registration.pairs), []
    numbers, extent = (
        set(scan.volume.numbers.tolist()),
        np.subtract(scan.volume.shape, 1) * scan.spacing,
    )
    for rod in earlier.rods:
        center, twin = registration.place(rod.center), twins.get(rod)
        slices = twin.slices if twin else mapping.of(rod.slices)
        if twin and not rod.faint:
            marks.append(twin._replace(name=rod.name, faint=False))
        elif {slices[0], slices[-1]} <= numbers and (
            np.abs(center - extent / 2) < extent / 2
        ).all():
            marks.append(rod._replace(center=tuple(center), slices=slices))
    taken = {rod.name for rod in earlier.rods}
    names = (name for number in itertools.count(1) if (name := f"rod {number}") not in taken)
    return marks + [rod._replace(name=next(names)) for rod in own.rods if rod not in twins.values()]


def _sound_squares(
    centers: Array, side: int, slices: Sequence[int], scan: Surveyed, rods: Sequence[Mark]
) -> list[Point]:
    """Those that pass the checks of a given square, moved onto whole pixels."""
    squares, chosen = [], np.isin(scan.volume.numbers, slices)
    for top, left in np.rint(centers / scan.spacing - (side - 1) / 2).astype(int):
        pixels = scan.pixels[
            chosen, max(0, top) : max(0, top + side), max(0, left) : max(0, left + side)
        ]
        center = (np.array([top, left]) + (side - 1) / 2) * scan.spacing
        gaps = (np.abs(center - rod.center) - np.multiply(side / 2, scan.spacing) for rod in rods)
        clear = all(
            np.hypot(*gap.clip(0)) > rod.radius + max(scan.spacing)
            for gap, rod in zip(gaps, rods, strict=True)
        )
        whole = pixels.shape[1:] == (side, side) and pixels.mean(axis=(1, 2)).min() > SOLID
        if whole and clear and Square(pixels, scan.spacing).is_uniform():
            squares.append(tuple(center))
    return squares
