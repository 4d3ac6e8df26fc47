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
from dprime.quality.outline import rounded_distance, widest
from dprime.quality.rods import SHORTEST_ROD, Rod, is_cylinder, rod_from, same_size, slabs

_RADII = 1.5 * 1.25 ** np.arange(12)
_BAND = 3.0
_LEAST_Z, _USUAL_SLICES = 6.0, 100  # a longer scan has more peaks of noise, and needs more
_LEAST_RADIUS = 1.25
_AXIS = 0.08  # of the phantom's radius
_SAME_PLACE_RADII = 0.4  # candidates so near lead to the same fit
_LEAST_SOLID = 0.75  # the share of a slab's slices that must show the phantom
_SLABS_AT_ONCE = 16  # which bounds the memory
_LEAST_BINNED_RADIUS = 3.5  # such a disk shows as well in pixels of 2 mm, which are quicker
_LEAST_DEPTH_RADII = 1.4  # nearer to the phantom's edge, the edge itself responds

# The responses' spread is from a sample of the pixels within this share of the phantom's radius.
_INNER, _SAMPLE_STEP = 0.7, 5
_LOW_SHARE, _LOW_IN_SDS = 0.3, 0.385  # a quantile of |x|, and its value for a standard normal x
_LEAST_SPREAD = 0.02  # HU, so that a noiseless image's rounding gives no peaks

_SECTORS = 8
_ANGLES = np.linspace(0, 2 * np.pi, 2 * _SECTORS, endpoint=False)
_RING_BLUR = 0.8  # it lets two points stand for a sector
# The rings lie at so many radii and mm, to clear an edge that is blurred and only roughly placed.
_RINGS = (0.7, -0.7), (1.25, 0.9)
# A disk's median step is this share of its response. Over that step, each ring's SD is less than
# the second, and every sector's step is more than the third.
_LEAST_STEP, _MOST_UNEVEN, _WEAKEST_SECTOR = 0.6, 0.3, 0.35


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
        if isinstance(found, Rod) and _is_new(found, rods, outlines) and is_cylinder(scan, found):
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
    near = math.dist(first.center, second.center) < _SAME_PLACE_RADII * first.radius
    return near and same_size(first.radius, second.radius) and _overlap(first.slab, second.slab)


def _is_new(rod: Rod, others: Sequence[Rod], outlines: Floats) -> bool:
    disk, circles = rod.disk, outlines[rod.whole]
    if disk.radius < _LEAST_RADIUS or np.isnan(circles).all():
        return False
    if len(rod.span) < SHORTEST_ROD and disk.radius < 2 * _LEAST_RADIUS:
        return False  # a bead
    y, x, radius = np.nanmedian(circles, axis=0)[:3]
    # Cone-beam artefacts make convincing disks on the axis.
    if math.dist(disk.center, (y, x)) < max(disk.radius, _AXIS * radius):
        return False
    return not any(_meet(other, disk.center, disk.radius, rod.span) for other in others)


def _candidates(grid: Grid, outlines: Floats) -> Iterator[_Candidate]:
    solid = ~np.isnan(outlines[:, 0])
    wanted = [slab for slab in slabs(len(outlines)) if solid[slab].mean() >= _LEAST_SOLID]
    least_z = math.sqrt(_LEAST_Z**2 + 2 * math.log(max(1, len(outlines) / _USUAL_SLICES)))
    for start in range(0, len(wanted), _SLABS_AT_ONCE):
        batch = wanted[start : start + _SLABS_AT_ONCE]
        circles = np.array([np.nanmedian(outlines[slab], axis=0) for slab in batch])
        part = grid.around(tuple(np.median(circles[:, :2], axis=0)), max(map(widest, circles)))
        images = np.array([part.pixels[slab.start : slab.stop].mean(axis=0) for slab in batch])
        means = Grid(images, part.pitch, part.origin)
        smooth = Grid(means.blurred(_RING_BLUR), means.pitch, means.origin)
        large = _RADII >= _LEAST_BINNED_RADIUS
        for own, radii in ((means, _RADII[~large]), (means.binned(2), _RADII[large])):
            for radius, response, z, (index, y, x) in _peaks(own, circles, radii, least_z):
                for i in np.flatnonzero(_is_ringed(smooth, (index, y, x), radius, response)):
                    yield _Candidate(abs(z[i]), batch[index[i]], (y[i], x[i]), radius)


def _peaks(
    means: Grid, circles: Floats, radii: Floats, least_z: float
) -> Iterator[tuple[float, Floats, Floats, tuple[Array, Array, Array]]]:
    """For each radius, where the band inside an edge differs most from the band outside it."""
    sides = [fft.next_fast_len(side, real=True) for side in means.shape]
    ends = [(0, new - old) for new, old in zip(sides, means.shape, strict=True)]
    images = Grid(np.pad(means.pixels, [(0, 0), *ends], "edge"), means.pitch, means.origin)
    distance = np.array([rounded_distance(images, each) for each in circles], np.float32)
    depth = circles[:, 2, None, None].astype(np.float32) - distance
    depth[:, [0, -1]] = depth[:, :, [0, -1]] = 0
    inner = [
        np.flatnonzero(own < _INNER * circle[2])[::_SAMPLE_STEP]
        for own, circle in zip(distance, circles, strict=True)
    ]
    for radius in radii.tolist():
        responses = filter_images(images.pixels, _band_filter(images, radius))
        size = np.abs(responses)
        # The spread includes artefacts, and a low percentile keeps the rods themselves out of it.
        spread = np.array(
            [_low(image.ravel()[at]) / _LOW_IN_SDS for image, at in zip(size, inner, strict=True)]
        )
        spread = np.maximum(spread, _LEAST_SPREAD)
        least = (least_z * spread).astype(np.float32)[:, None, None]
        deep = depth > max(_LEAST_DEPTH_RADII * radius, radius + _BAND)
        at = np.flatnonzero((size > least) & deep)
        for step in (1, sides[1], sides[1] - 1, sides[1] + 1):
            at = at[size.flat[at] >= np.maximum(size.flat[at - step], size.flat[at + step])]
        index, rows, columns = np.unravel_index(at, size.shape)
        y, x = map(np.asarray, images.place(rows, columns))
        yield radius, responses.flat[at], responses.flat[at] / spread[index], (index, y, x)


def _low(values: Array) -> float:
    rank = int(_LOW_SHARE * len(values))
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
    """Whether the edge steps alike in all sectors, which cheaply tells a disk from an arc."""
    (index, y, x), rings = at, []
    for radii, further in _RINGS:
        reach = max(radii * radius + further, 0)
        ring = smooth.index(
            y[:, None] + reach * np.sin(_ANGLES), x[:, None] + reach * np.cos(_ANGLES)
        )
        rows, columns = (
            np.clip(np.rint(a), 0, n - 1).astype(int)
            for a, n in zip(ring, smooth.shape, strict=True)
        )
        values = smooth.pixels[index[:, None], rows, columns]
        rings.append(values.reshape(-1, _SECTORS, 2).mean(axis=2))
    steps = (rings[0] - rings[1]) / response[:, None]
    usual = np.median(steps, axis=1)
    spread = np.maximum(rings[0].std(axis=1), rings[1].std(axis=1))
    even = spread < _MOST_UNEVEN * usual * np.abs(response)
    return np.asarray(even & (usual > _LEAST_STEP) & (steps.min(axis=1) > _WEAKEST_SECTOR * usual))
