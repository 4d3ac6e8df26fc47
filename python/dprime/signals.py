"""Signals to detect, as float64 images or, for a shape of three values, volumes.

Each is centred unless `center` is given, in pixels. Diameters are in the unit of `spacing`.
"""

import numpy as np
from numpy.typing import ArrayLike

from dprime import _arguments as check
from dprime._arguments import Floats, Point, Shape
from dprime.errors import InputError
from dprime.pixels import offsets, squared_radii

__all__ = ["disk", "from_array", "gaussian", "nodule"]


def nodule(
    shape: int | Shape,
    diameter: float,
    nu: float = 2,
    *,
    amplitude: float = 1,
    center: Point | None = None,
    spacing: float | Point = 1,
) -> Floats:
    """A (1 - r²/R²)^nu for r < R, sampled at pixel centres (Burgess and Judy, 2007).

    >>> nodule((1, 5), diameter=4).tolist()
    [[0.0, 0.5625, 1.0, 0.5625, 0.0]]
    """
    depth = (
        1 - squared_radii(shape, center, spacing) / (check.positive("diameter", diameter) / 2) ** 2
    )
    inside = depth > 0
    if not inside.any():
        raise InputError(f"diameter {diameter} covers no pixel centre; make it larger or move it")
    profile = np.power(depth, check.number("nu", nu, least=0), np.zeros_like(depth), where=inside)
    return np.asarray(check.number("amplitude", amplitude) * profile)


def disk(
    shape: int | Shape,
    diameter: float,
    *,
    amplitude: float = 1,
    center: Point | None = None,
    spacing: float | Point = 1,
) -> Floats:
    """A sharp disk, sampled at pixel centres: the nodule with nu = 0."""
    return nodule(shape, diameter, 0, amplitude=amplitude, center=center, spacing=spacing)


def gaussian(
    shape: int | Shape,
    diameter: float,
    *,
    amplitude: float = 1,
    center: Point | None = None,
    spacing: float | Point = 1,
) -> Floats:
    """A Gaussian whose full width at half maximum is `diameter`."""
    exponent = (
        -4 * squared_radii(shape, center, spacing) / check.positive("diameter", diameter) ** 2
    )
    return np.asarray(check.number("amplitude", amplitude) * np.exp2(exponent))


def from_array(
    shape: int | Shape,
    array: ArrayLike,
    diameter: float | None = None,
    *,
    amplitude: float = 1,
    center: Point | None = None,
    spacing: float | Point = 1,
) -> Floats:
    """The user's own signal, with its longer side scaled to `diameter` if that is given.

    Each pixel takes the mean of the array over the area that it covers, so an array that lands on
    whole pixels at its own size is copied exactly. An array that is scaled is taken to have
    square pixels, or cubic voxels.
    """
    places = offsets(shape, center, spacing)
    scaled = check.finite_floats("array", array, dimensions=len(places))
    steps = check.pixel_spacing("spacing", spacing, len(places))
    if diameter is None:
        cell = steps
    else:
        cell = (check.positive("diameter", diameter) / max(scaled.shape),) * len(places)
    for own, step, side, cells in zip(places, steps, cell, scaled.shape, strict=True):
        edges = (np.arange(cells + 1) - cells / 2) * side
        covered = np.clip((edges - own.reshape(-1, 1)) / step, -0.5, 0.5)
        scaled = np.einsum("c...,pc->...p", scaled, np.diff(covered, axis=1))
    return np.asarray(check.number("amplitude", amplitude) * scaled)
