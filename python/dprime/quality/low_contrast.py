"""A model observer's d' for a faint rod, from the one scan that holds it. Lengths are in mm."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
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
_MOST_APART = 24  # windows that are drawn, and that count as independent
_BAND_MM = 10  # how much farther from the rod's circle than the nearest a place may lie
_LEAST_STEP_MM = 2  # between places, which are otherwise half a radius apart
_SECTORS = 12  # of the phantom, which are left out in turn
_ROD_CLEARANCE = 1.2  # radii, which holds the blur of its edge
_LEAST_CHANNEL = 1e-6  # of the strongest; a weaker one is only rounding


class Detection(NamedTuple):
    """`empty` has the d' that each place apart scores, when it is taken for the rod."""

    d_prime: float
    error: StandardError
    empty: Floats


class AbsentPlaces(NamedTuple):
    """`every` place, with its `sector` of the phantom, and some whose disks lie `apart`."""

    every: Floats
    sector: Array
    apart: list[Point]


def absent_places(clean: Grid, axis: Point, rod: Disk, others: Sequence[Disk]) -> AbsentPlaces:
    """All the clean places about as far from the axis as the rod is, so that none is chosen.

    Phantoms put rods on circles, where some may be too faint to have been found. Places lie on such
    a circle only if there is no other room.
    """
    window, from_axis = WINDOW * rod.radius, clean.distance(axis)
    depth = ndimage.distance_transform_edt(np.pad(clean.pixels, 1), clean.pitch)[1:-1, 1:-1]
    allowed = depth > window + max(clean.pitch)
    off_circles = allowed.copy()
    for each in (rod, *others):
        allowed &= clean.distance(each.center) > _ROD_CLEARANCE * each.radius + window
        off_circles &= np.abs(from_axis - math.dist(each.center, axis)) > each.radius + window
    cost = np.abs(from_axis - math.dist(rod.center, axis))
    for where in (off_circles, allowed):
        band = where & (cost <= cost.min(initial=np.inf, where=where) + max(_BAND_MM, 2 * window))
        if (
            len(apart := _spread(clean, np.where(band, cost, np.inf), 2 * rod.radius))
            >= FEWEST_PLACES
        ):
            break
    step = max(1, round(max(rod.radius / 2, _LEAST_STEP_MM) / max(clean.pitch)))
    y, x = clean.place(*step * np.argwhere(band[::step, ::step]).T)
    # Sectors hold as many places each, since the room may be all to one side.
    ranks = np.argsort(np.argsort(np.arctan2(y - axis[0], x - axis[1])))
    return AbsentPlaces(
        np.column_stack([y, x]), ranks * min(_SECTORS, len(apart)) // max(1, len(y)), apart
    )


def _spread(grid: Grid, cost: Floats, apart: float) -> list[Point]:
    places: list[Point] = []
    while len(places) < _MOST_APART and np.isfinite(cost.min()):
        y, x = grid.place(*divmod(int(cost.argmin()), cost.shape[1]))
        places.append((float(y), float(x)))
        cost[grid.distance(places[-1]) < apart] = np.inf
    return places


def detection(scan: Grid, rod: Disk, places: AbsentPlaces) -> Detection:
    """Of a channelized Hotelling observer that knows the disk, and ignores level and slope."""
    center = scan.index(*rod.center)
    half = np.ceil(WINDOW * rod.radius / np.array(scan.pitch)).astype(int)
    channels, disk = _channels(rod, scan.pitch, half, center - np.rint(center) + half)

    windows = sliding_window_view(scan.pixels, disk.shape, axis=(1, 2))

    def responses(centers: ArrayLike) -> Floats:
        """By place, slice and channel."""
        top, left = np.rint(scan.index(*np.transpose(centers))).astype(int) - half[:, None]
        return np.stack([correlate(own[top, left], channels) for own in windows], axis=1)

    present, absent = responses([rod.center]), responses(places.every)
    signal = correlate(disk, channels) * math.copysign(1, rod.contrast)
    # Each place is scored by a template that was not fitted to it, as the rod is.
    sectors = [places.sector == each for each in np.unique(places.sector)]
    scores = np.empty(absent.shape[:2])
    for own in sectors:
        scores[own] = absent[own] @ _template(absent[~own], signal)
    sd, means, template = scores.std(), scores.mean(axis=1), _template(absent, signal)
    d_prime = float(((present @ template).mean() - means.mean()) / sd)
    of_sd = StandardError.jackknife([np.log(scores[~own].std()) for own in sectors])
    count = len(places.apart)
    of_place = StandardError(
        float(means.std() / sd) * math.sqrt((count + 1) / (count - 1)), count - 1
    )
    error = of_place.joined(of_sd._replace(size=abs(d_prime) * of_sd.size))
    empty = (responses(places.apart) @ template).mean(axis=1) - means.mean()
    return Detection(d_prime, error, empty / sd)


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
