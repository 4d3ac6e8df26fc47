"""Further places for absent regions."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from dprime._support.arguments import Point, Shape
from dprime.errors import InputError
from dprime.sources.volumes import volume_of
from dprime.specs.sets import Area, ImageSet

_MOST_PLACES = 100


def spare_places(
    images: ImageSet,
    area: Area | None,
    side: int,
    center: Point,
    others: Sequence[tuple[Point, float]],
) -> list[Point]:
    """Those listed and those that fill the area, less any that overlap an earlier one.

    None may touch the `others`, which are the centres and diameters of the study's targets.
    """
    places, taken = list[Point](images.absent_places), [center]
    if area is not None:
        places += filling(area, volume_of(images, "absent").shape, side, center)
    for place in places:
        overlaps = np.abs(np.subtract(taken, place)).max(axis=1).min() < side - 0.5
        touches = (np.abs(np.subtract(at, place)).max() < (side + size) / 2 for at, size in others)
        if len(taken) < _MOST_PLACES and not overlaps and not any(touches):
            taken.append(place)
    return taken[1:]


def filling(area: Area, shape: Shape, side: int, center: Point) -> list[Point]:
    """A grid through the target, with its nearest places first."""
    reach = max(shape) // side + 1
    grid = center + side * np.array(list(itertools.product(range(-reach, reach + 1), repeat=2)))
    inside = np.hypot(*(np.abs(grid - area.center) + side / 2).T) <= area.radius
    inside &= (np.abs(grid - np.subtract(shape, 1) / 2) <= np.subtract(shape, side) / 2).all(axis=1)
    if not inside.any():
        raise InputError(f"absent_area holds no region of {side} pixels; enlarge it")
    return sorted(map(tuple, grid[inside].tolist()), key=lambda at: math.dist(at, center))
