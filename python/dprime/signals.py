"""Signals to detect, as float64 images or, for a shape of three values, volumes.

Each is centred unless `center` is given, in pixels. Diameters are in the unit of `spacing`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Floats, Point, Shape
from dprime.errors import InputError
from dprime.pixels.geometry import offsets, squared_radii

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
    """Makes the nodule of Burgess and Judy (2007): amplitude (1 - r²/R²)^nu within the radius R.

    Parameters
    ----------
    shape : int or tuple of int
        One side of a square, (rows, columns), or (slices, rows, columns), in pixels.
    diameter : float
        Twice R, in the unit of `spacing`.
    nu : float
        The exponent. Larger values give a softer edge.
    amplitude : float
        The value at the peak, in pixel values.
    center : tuple of float, optional
        The position of the centre in pixels, counted from 0. The default is the middle.
    spacing : float or tuple of float
        The side of a pixel, or its side along each axis, in any unit of length.

    Returns
    -------
    ndarray of float64
        The signal, sampled at the centres of the pixels.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.signals.nodule((1, 5), diameter=4).tolist()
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
    """Makes a disk with a sharp edge or, in a volume, a ball.

    Parameters
    ----------
    shape : int or tuple of int
        One side of a square, (rows, columns), or (slices, rows, columns), in pixels.
    diameter : float
        The diameter, in the unit of `spacing`.
    amplitude : float
        The value at the peak, in pixel values.
    center : tuple of float, optional
        The position of the centre in pixels, counted from 0. The default is the middle.
    spacing : float or tuple of float
        The side of a pixel, or its side along each axis, in any unit of length.

    Returns
    -------
    ndarray of float64
        The signal, sampled at the centres of the pixels.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.signals.disk((1, 5), diameter=3, amplitude=10).tolist()
    [[0.0, 10.0, 10.0, 10.0, 0.0]]
    """
    return nodule(shape, diameter, 0, amplitude=amplitude, center=center, spacing=spacing)


def gaussian(
    shape: int | Shape,
    diameter: float,
    *,
    amplitude: float = 1,
    center: Point | None = None,
    spacing: float | Point = 1,
) -> Floats:
    """Makes a Gaussian signal.

    Parameters
    ----------
    shape : int or tuple of int
        One side of a square, (rows, columns), or (slices, rows, columns), in pixels.
    diameter : float
        The full width at half maximum, in the unit of `spacing`.
    amplitude : float
        The value at the peak, in pixel values.
    center : tuple of float, optional
        The position of the centre in pixels, counted from 0. The default is the middle.
    spacing : float or tuple of float
        The side of a pixel, or its side along each axis, in any unit of length.

    Returns
    -------
    ndarray of float64
        The signal, sampled at the centres of the pixels.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.signals.gaussian((1, 3), diameter=2).tolist()
    [[0.5, 1.0, 0.5]]
    """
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
    """Places your own signal in an image, and scales it if you wish.

    Each pixel takes the mean of the array over the area that it covers, so an array that lands on
    whole pixels at its own size is copied exactly.

    Parameters
    ----------
    shape : int or tuple of int
        One side of a square, (rows, columns), or (slices, rows, columns), in pixels.
    array : array_like
        The signal, with as many axes as `shape`.
    diameter : float, optional
        The length to which the array's longest side is scaled, in the unit of `spacing`. The array
        is then taken to have square pixels.
    amplitude : float
        A factor on the array's values.
    center : tuple of float, optional
        The position of the centre in pixels, counted from 0. The default is the middle.
    spacing : float or tuple of float
        The side of a pixel, or its side along each axis, in any unit of length.

    Returns
    -------
    ndarray of float64
        The signal in an image of `shape`.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.signals.from_array((1, 4), [[1, 2]]).tolist()
    [[0.0, 1.0, 2.0, 0.0]]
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
