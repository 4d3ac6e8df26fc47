"""Finds the rods of a phantom, with no model of it. Lengths are in millimetres."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from dprime._support.arguments import Array, Floats, Point
from dprime.pixels.stacks import filter_images
from dprime.quality.coarse import Grid
from dprime.quality.disks import Disk
from dprime.quality.rods import Rod, rod_from, slabs

_RADII = 1.5 * 1.25 ** np.arange(12)
_BAND = 3.0
_LEAST_Z = 6.0
_LEAST_RADIUS = 1.25
_AXIS = 0.08  # of the phantom's radius
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)


class _Candidate(NamedTuple):
    z: float
    slab: range
    center: Point
    radius: float


def find_rods(scan: Grid, grid: Grid, outlines: Floats) -> list[Rod]:
    """Searches the coarse `grid`, and fits on the `scan`, beginning with the strongest."""
    rods: list[Rod] = []
    failed: list[_Candidate] = []
    for each in sorted(_candidates(grid, outlines), key=lambda each: -each.z):
        if any(_meet(rod, each.center, 0, each.slab) for rod in rods):
            continue
        if sum(_alike(each, other) for other in failed) >= 2:
            continue
        found = rod_from(scan, each.slab, Disk.guess(each.center, each.radius, scan.pitch))
        if isinstance(found, Rod) and _is_new(found, rods, outlines):
            rods.append(found)
        else:
            failed.append(each)
    return rods


def _overlap(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop


def _meet(rod: Rod, center: Point, radius: float, slices: range) -> bool:
    return _overlap(rod.span, slices) and math.dist(rod.disk.center, center) < (
        rod.disk.radius + radius
    )


def _alike(first: _Candidate, second: _Candidate) -> bool:
    near = math.dist(first.center, second.center) < 0.4 * first.radius
    same_size = 0.7 < first.radius / second.radius < 1.4
    return near and same_size and _overlap(first.slab, second.slab)


def _is_new(rod: Rod, others: Sequence[Rod], outlines: Floats) -> bool:
    disk, circles = rod.disk, outlines[rod.whole]
    if disk.radius < _LEAST_RADIUS or np.isnan(circles).all():
        return False
    if len(rod.span) < 3 and (len(outlines) >= 8 or disk.radius < 2 * _LEAST_RADIUS):  # a bead
        return False
    y, x, radius = np.nanmedian(circles, axis=0)
    # Cone-beam artefacts make convincing disks on the axis.
    if math.dist(disk.center, (y, x)) < max(disk.radius, _AXIS * radius):
        return False
    return not any(_meet(other, disk.center, disk.radius, rod.span) for other in others)


def _candidates(grid: Grid, outlines: Floats) -> Iterator[_Candidate]:
    solid = ~np.isnan(outlines[:, 0])
    wanted = [slab for slab in slabs(len(outlines)) if solid[slab].mean() >= 0.75]
    for start in range(0, len(wanted), 16):
        batch = wanted[start : start + 16]
        circles = np.array([np.nanmedian(outlines[slab], axis=0) for slab in batch])
        part = grid.around(tuple(np.median(circles[:, :2], axis=0)), circles[:, 2].max())
        images = np.array([part.pixels[slab.start : slab.stop].mean(axis=0) for slab in batch])
        means = Grid(images, part.pitch, part.origin)
        smooth = Grid(means.blurred(0.8), means.pitch, means.origin)
        for own, radii in ((means, _RADII[_RADII < 3.5]), (means.binned(2), _RADII[_RADII >= 3.5])):
            for radius, response, z, (index, y, x) in _peaks(own, circles, radii):
                for i in np.flatnonzero(_is_ringed(smooth, (index, y, x), radius, response)):
                    yield _Candidate(abs(z[i]), batch[index[i]], (y[i], x[i]), radius)


def _peaks(
    means: Grid, circles: Floats, radii: Floats
) -> Iterator[tuple[float, Floats, Floats, tuple[Array, Array, Array]]]:
    """For each radius, where the band inside an edge differs most from the band outside it."""
    sides = [fft.next_fast_len(side, real=True) for side in means.shape]
    ends = [(0, new - old) for new, old in zip(sides, means.shape, strict=True)]
    images = Grid(np.pad(means.pixels, [(0, 0), *ends], "edge"), means.pitch, means.origin)
    distance = np.array([images.distance(each[:2]) for each in circles], np.float32)
    depth = circles[:, 2, None, None].astype(np.float32) - distance
    depth[:, [0, -1]] = depth[:, :, [0, -1]] = 0
    inner = [
        np.flatnonzero(own < 0.7 * circle[2])[::5]
        for own, circle in zip(distance, circles, strict=True)
    ]
    for radius in radii.tolist():
        responses = filter_images(images.pixels, _band_filter(images, radius))
        size = np.abs(responses)
        # The spread includes artefacts, and a low percentile keeps the rods themselves out of it.
        spread = np.array(
            [_low(image.ravel()[at]) / 0.385 for image, at in zip(size, inner, strict=True)]
        )
        spread = np.maximum(spread, 0.02)
        least = (_LEAST_Z * spread).astype(np.float32)[:, None, None]
        at = np.flatnonzero((size > least) & (depth > max(1.4 * radius, radius + _BAND)))
        for step in (1, sides[1], sides[1] - 1, sides[1] + 1):
            at = at[size.flat[at] >= np.maximum(size.flat[at - step], size.flat[at + step])]
        index, rows, columns = np.unravel_index(at, size.shape)
        y, x = map(np.asarray, images.place(rows, columns))
        yield radius, responses.flat[at], responses.flat[at] / spread[index], (index, y, x)


def _low(values: Array) -> float:
    rank = int(0.3 * len(values))
    return float(np.partition(values, rank)[rank]) if len(values) else math.inf


def _band_filter(grid: Grid, radius: float) -> Floats:
    y, x = (
        np.fft.fftfreq(side, 1 / (side * pitch))
        for side, pitch in zip(grid.shape, grid.pitch, strict=True)
    )
    distance = np.hypot(y[:, None], x)
    core, disk, all_of_it = (
        np.clip((each - distance) / max(grid.pitch) + 0.5, 0, 1) * (each > 0)
        for each in (radius - _BAND, radius, radius + _BAND)
    )
    inside, outside = disk - core, all_of_it - disk
    return np.asarray(np.fft.rfft2(inside / inside.sum() - outside / outside.sum()).real)


def _is_ringed(
    smooth: Grid, at: tuple[Array, Array, Array], radius: float, response: Floats
) -> Array:
    """Whether the edge steps alike in eight sectors, which cheaply tells a disk from an arc."""
    (index, y, x), rings = at, []
    for reach in (max(0.7 * radius - 0.7, 0), 1.25 * radius + 0.9):
        ring = smooth.index(
            y[:, None] + reach * np.sin(_ANGLES), x[:, None] + reach * np.cos(_ANGLES)
        )
        rows, columns = (
            np.clip(np.rint(a), 0, n - 1).astype(int)
            for a, n in zip(ring, smooth.shape, strict=True)
        )
        rings.append(smooth.pixels[index[:, None], rows, columns].reshape(-1, 8, 2).mean(axis=2))
    steps = (rings[0] - rings[1]) / response[:, None]
    usual = np.median(steps, axis=1)
    even = np.maximum(rings[0].std(axis=1), rings[1].std(axis=1)) < 0.3 * usual * np.abs(response)
    return np.asarray(even & (usual > 0.6) & (steps.min(axis=1) > 0.35 * usual))
