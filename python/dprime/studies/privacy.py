"""Keeps text that is burned into the user's images out of a result's pictures."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from dprime._support.arguments import Array


def only_regions(picture: Array, regions: Iterable[tuple[ArrayLike, float]]) -> Array:
    """Flat outside the squares of these centres and sides."""
    rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
    inside = np.zeros(picture.shape, bool)
    for center, side in regions:
        row, column = np.asarray(center)[-2:]
        inside |= (np.abs(rows - row) < side / 2) & (np.abs(columns - column) < side / 2)
    level = np.median(picture[inside]) if inside.any() else 0
    return np.where(inside, picture, level).astype(picture.dtype)
