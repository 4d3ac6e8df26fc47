"""Finds where the classes differ, for a target that shows no signal where it was said to be."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from dprime._statistics.sums import robust_sd
from dprime._support.arguments import Array, Point
from dprime.pixels.geometry import offsets
from dprime.sources.targets import Site


def strongest_difference(picture: Array, site: Site, others: Sequence[Site]) -> Point | None:
    """Where a spot of the target's size stands out most, outside the other targets."""
    values = np.nan_to_num(picture, posinf=0, neginf=0).astype(np.float64)
    spots = -ndimage.gaussian_laplace(values, max(1, site.target.diameter / 3))
    size = np.abs(spots - np.median(spots))
    # The noise is taken where there is some: outside a phantom, images can be flat.
    noise = float(robust_sd(size[values != 0])) if values.any() else math.inf
    for other in others:
        if other is not site and other.center:
            size[np.hypot(*offsets(size.shape, other.center)) < other.target.diameter + 2] = 0
    row, column = np.unravel_index(size.argmax(), size.shape)
    return (int(row), int(column)) if size.max() > 6 * noise else None
