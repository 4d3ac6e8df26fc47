"""Whether the classes differ where the target was said to be, and where else they do."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import ndimage
from scipy.special import stdtr

from dprime._statistics.sums import robust_sd
from dprime._support.arguments import Array, Point
from dprime.evaluation.task import Task
from dprime.pixels.geometry import offsets, squared_radii

_STANDS_OUT = 6  # SDs, which no place of a large image reaches by chance
_LEAST_SD = 0.7  # in voxels; a narrower filter is no longer a second derivative


def strongest_difference(
    picture: Array,
    diameter: float,
    taken: Iterable[tuple[Point, float]] = (),
    voxel: float | Point = 1,
) -> Point | None:
    """Where a spot of this size stands out most, outside the `taken` centres and diameters."""
    values = np.nan_to_num(picture, posinf=0, neginf=0).astype(np.float64)
    sds = np.maximum(_LEAST_SD, max(1, diameter / 3) / np.broadcast_to(voxel, values.ndim))
    spots = -ndimage.gaussian_laplace(values, sds)
    size = np.abs(spots - np.median(spots))
    # The noise is taken where there is some: outside a phantom, images can be flat.
    noise = float(robust_sd(size[values != 0])) if values.any() else math.inf
    for center, width in taken:
        size[squared_radii(size.shape, center, voxel) < (width + 2) ** 2] = 0
    place = tuple(map(int, np.unravel_index(size.argmax(), size.shape)))
    return place if size.max() > _STANDS_OUT * noise else None


def halvings(diameter: float) -> list[float]:
    """The sizes that a lesion of about this diameter, or a smaller one, could have."""
    return [diameter / 2**each for each in range(max(1, int(math.log2(diameter))))]


def p_of_no_spot(task: Task) -> float:
    """The lowest p of t tests for a bright or dark spot at the centre, of any of those sizes.

    Plain spots suit fine noise, and spots less their surroundings suit coarse noise.
    """
    target = task.target
    squares = sum(each**2 for each in offsets(target.shape, target.center))
    widths = [2 * target.diameter, *halvings(target.diameter)]
    spots = np.array([np.exp(-4 * squares / width**2) for width in widths])
    spots /= spots.sum(axis=(1, 2), keepdims=True)
    bank = np.concatenate([spots[1:] - 1 / spots[0].size, np.diff(spots, axis=0)])
    classes = task.responses(bank)
    shift = classes[1].mean(axis=0) - classes[0].mean(axis=0)
    variance = sum(each.var(axis=0, ddof=1) / len(each) for each in classes)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.nan_to_num(np.abs(shift) / np.sqrt(variance)).max()
    return float(2 * stdtr(sum(map(len, classes)) - 2, -t))
