"""Exact projections of disks."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dprime import limits
from dprime._support import arguments as check
from dprime._support.arguments import Floats, Point


@dataclass(frozen=True)
class Geometry:
    """A parallel-beam scanner. The defaults were fitted to Judy and Swensson (1987).

    Parameters
    ----------
    size : int
        The side of the reconstructed image, in pixels.
    views : int
        The number of views, which cover 180° evenly.
    rays : int
        The number of rays in a view.
    ray_spacing : float
        The distance between rays, in pixels.
    aperture : float
        The width over which each ray averages, in pixels.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.ct.project([], dp.ct.Geometry(size=64, views=90, rays=96)).shape
    (90, 96)
    """

    size: int = 160
    views: int = 180
    rays: int = 240
    ray_spacing: float = 2 / 3
    aperture: float = 5 / 3

    def __post_init__(self) -> None:
        for name in ("size", "views", "rays"):
            check.integer(name, getattr(self, name), least=1, most=limits.IMAGE_SIDE)
        check.positive("ray_spacing", self.ray_spacing)
        check.number("aperture", self.aperture, least=0)
        limits.require_memory(256 * (self.views * self.rays + self.size**2), "this geometry")


class Disk(NamedTuple):
    """A uniform disk to project.

    Parameters
    ----------
    center : tuple of float
        Its (row, column) in the reconstructed image.
    diameter : float
        Its diameter, in pixels.
    contrast : float
        What it adds to the pixel values.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.ct.Disk((20, 30), diameter=8, contrast=100).diameter
    8
    """

    center: Point
    diameter: float
    contrast: float


def project(disks: Iterable[Disk], geometry: Geometry) -> Floats:
    """Computes the exact line integrals through a sum of disks.

    Parameters
    ----------
    disks : iterable of Disk
        The objects in the field.
    geometry : Geometry
        The scanner.

    Returns
    -------
    ndarray of float64, shape (views, rays)
        The sinogram in pixel value x pixel, as `reconstruct` takes it.

    Examples
    --------
    >>> import dprime as dp
    >>> geometry = dp.ct.Geometry(size=33, views=4, rays=33, ray_spacing=1, aperture=0)
    >>> float(dp.ct.project([dp.ct.Disk((16, 16), 10, 3)], geometry).max().round(9))
    30.0
    """
    angles = np.pi * np.arange(geometry.views)[:, None] / geometry.views
    rays = (np.arange(geometry.rays) - (geometry.rays - 1) / 2) * geometry.ray_spacing
    middle, half = (geometry.size - 1) / 2, geometry.aperture / 2
    sinogram = np.zeros((geometry.views, geometry.rays))
    for center, diameter, contrast in disks:
        row, column = check.point("center", center)
        radius = check.positive("diameter", diameter) / 2
        t = rays - (column - middle) * np.cos(angles) - (middle - row) * np.sin(angles)
        hit = np.abs(t) < radius + half
        t = t[hit]
        if half:
            chords = (_area_below(t + half, radius) - _area_below(t - half, radius)) / (2 * half)
        else:
            chords = 2 * np.sqrt(radius**2 - t**2)
        sinogram[hit] += check.number("contrast", contrast) * chords
    return sinogram


def _area_below(t: Floats, radius: float) -> Floats:
    u = np.clip(t / radius, -1, 1)
    return np.asarray(radius**2 * (u * np.sqrt(1 - u**2) + np.arcsin(u)))
