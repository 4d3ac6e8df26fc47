"""A model observer's d' for a faint rod, from the one scan that holds it. Lengths are in mm."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dprime._statistics.student import StandardError
from dprime._statistics.sums import sample_covariance
from dprime._support.arguments import Array, Floats, Point
from dprime.channels import laguerre_gauss
from dprime.pixels.geometry import offsets
from dprime.pixels.stacks import correlate
from dprime.quality.coarse import Grid
from dprime.quality.disks import Disk

FEWEST_PLACES = 6

_CHANNELS = 5
WINDOW = 1.5  # radii
_MOST_PLACES = 24
_ENOUGH_APART = 10  # fewer windows than this are worth less than more that overlap
_ROD_CLEARANCE = 1.2  # radii, which holds the blur of its edge
_LEAST_CHANNEL = 1e-6  # of the strongest; a weaker one is only rounding


class Detection(NamedTuple):
    """`empty` has the d' that each absent place scores, when it is taken for the rod."""

    d_prime: float
    error: StandardError
    empty: Floats


def absent_places(clean: Grid, axis: Point, rod: Disk, others: Sequence[Disk]) -> list[Point]:
    """Clean places, as far from the axis as the rod is or nearly, but off any circle of rods.

    Phantoms put rods on circles, where some may be too faint to have been found.
    """
    window, from_axis = WINDOW * rod.radius, clean.distance(axis)
    free = np.pad(clean.pixels, 1)
    allowed = ndimage.distance_transform_edt(free, clean.pitch)[1:-1, 1:-1] > window + max(
        clean.pitch
    )
    off_circles = allowed.copy()
    for each in (rod, *others):
        allowed &= clean.distance(each.center) > _ROD_CLEARANCE * each.radius + window
        off_circles &= np.abs(from_axis - math.dist(each.center, axis)) > each.radius + window
    cost = np.abs(from_axis - math.dist(rod.center, axis))
    # Windows overlap only if they must, and lie on a circle of rods only if there is no other room.
    for where, apart, enough in (
        (off_circles, 2 * window, _ENOUGH_APART),
        (off_circles, 2 * rod.radius, FEWEST_PLACES),
        (allowed, 2 * rod.radius, 0),
    ):
        if len(places := _spread(clean, np.where(where, cost, np.inf), apart)) >= enough:
            break
    return places


def _spread(grid: Grid, cost: Floats, apart: float) -> list[Point]:
    places: list[Point] = []
    while len(places) < _MOST_PLACES and np.isfinite(cost.min()):
        y, x = grid.place(*divmod(int(cost.argmin()), cost.shape[1]))
        places.append((float(y), float(x)))
        cost[grid.distance(places[-1]) < apart] = np.inf
    return places


def detection(scan: Grid, rod: Disk, places: Sequence[Point]) -> Detection:
    """Of a channelized Hotelling observer that knows the disk, and ignores level and slope."""
    center = scan.index(*rod.center)
    half = np.ceil(WINDOW * rod.radius / np.array(scan.pitch)).astype(int)
    channels, disk = _channels(rod, scan.pitch, half, center - np.rint(center) + half)

    def responses(place: Point) -> Floats:
        top, left = np.rint(scan.index(*place)).astype(int) - half
        return correlate(
            scan.pixels[:, top : top + disk.shape[0], left : left + disk.shape[1]], channels
        )

    present, absent = responses(rod.center), np.array([responses(each) for each in places])
    signal = correlate(disk, channels) * math.copysign(1, rod.contrast)
    # Each place is scored by a template that was not fitted to it, as the rod is.
    rest = [np.delete(absent, index, axis=0) for index in range(len(absent))]
    scores = np.array(
        [own @ _template(others, signal) for own, others in zip(absent, rest, strict=True)]
    )
    sd, means, count = scores.std(), scores.mean(axis=1), len(places)
    d_prime = float(((present @ _template(absent, signal)).mean() - means.mean()) / sd)
    of_sd = StandardError.jackknife(
        [np.log(np.delete(scores, i, axis=0).std()) for i in range(count)]
    )
    of_place = StandardError(float(means.std(ddof=1) / sd) * math.sqrt(1 + 1 / count), count - 1)
    error = of_place.joined(of_sd._replace(size=abs(d_prime) * of_sd.size))
    return Detection(d_prime, error, (means - means.mean()) * count / (count - 1) / sd)


def _channels(rod: Disk, pitch: Point, half: Array, center: Floats) -> tuple[Floats, Floats]:
    """The channels within the window, and the disk."""
    shape, middle = (2 * int(half[0]) + 1, 2 * int(half[1]) + 1), (center[0], center[1])
    y, x = np.broadcast_arrays(*offsets(shape, middle))
    distance = np.hypot(y * pitch[0], x * pitch[1])
    inside = distance <= WINDOW * rod.radius
    width = 2 * rod.radius / math.sqrt(math.prod(pitch))
    channels = laguerre_gauss(shape, width=width, count=_CHANNELS, center=middle)[:, inside]
    plane = np.linalg.qr(np.column_stack([np.ones(inside.sum()), y[inside], x[inside]]))[0]
    basis, sizes, _ = np.linalg.svd((channels - channels @ plane @ plane.T).T, full_matrices=False)
    kept = basis[:, sizes > _LEAST_CHANNEL * sizes[0]].T
    images = np.zeros((len(kept), *shape))
    images[:, inside] = kept
    return images, np.clip((rod.radius - distance) / max(pitch) + 0.5, 0, 1)


def _template(absent: Floats, signal: Floats) -> Floats:
    """With a response of one to the signal."""
    weights = np.linalg.lstsq(sample_covariance(absent.reshape(-1, len(signal))), signal)[0]
    return np.asarray(weights / (weights @ signal))
