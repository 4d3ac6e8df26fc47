"""The outline of a phantom in each slice.

An outline is its centre's y and x and its mean radius, in mm. The sines and cosines of its even
harmonics follow, as shares of that radius. They are zero for a circle.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from dprime._support.arguments import Array, Floats
from dprime.pixels.geometry import middle
from dprime.quality.coarse import Grid

SOLID = -500.0  # HU

_COUCH_MM = 6
_LEAST_RADIUS_MM = 10
_ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
_HARMONICS = np.array([2, 4, 6])  # enough for an ellipse, or a rectangle with round corners
_ROUND = np.zeros(2 * len(_HARMONICS))
_NONE = np.full(3 + len(_ROUND), np.nan)
_MOST_OVAL = 0.35  # the sum of the harmonics of a phantom about twice as wide as it is high

# A body is no phantom if so much of it lies so far below its usual value, which is a percentile.
_MOST_HOLLOW, _HOLLOW_HU, _USUAL_PERCENTILE = 0.3, 800.0, 80
_OVERFILLING = 0.95  # the share of the field that a phantom with no outline must cover
_MOST_RADIUS = 1.5  # sides of the field; an edge that is straighter is a couch or a slab

_FEWEST_EDGE_PIXELS, _FEWEST_RAYS = 16, 12  # for the rough circle, and for the refined one
_REWEIGHTINGS = 12
# Rays reach this far to either side of the rough circle, which is good to a pixel or two.
_RAY_REACH_MM, _RAY_STEP_MM = 5, 0.5
_STEPS_OUTSIDE = 3  # a ray counts if the image holds it so far beyond the circle
_CROSSING_SCATTER_MM = 0.3  # a miss below this is noise, and keeps its weight
# So many of the rays must cross within this share of the radius. A holder can hide the rest.
_LEAST_ON_CIRCLE, _ROUNDNESS = 0.7, 0.02


def search_grid(scan: Grid) -> Grid:
    """With pixels of about a millimetre, and air in the place of a scanner's padding."""
    grid = scan.binned(1)
    np.maximum(grid.pixels, 2 * SOLID, out=grid.pixels)
    return grid


def outlines(grid: Grid) -> Floats:
    """Each slice's, or NaN where it has no phantom."""
    rough = grid.binned(2)
    return np.array(
        [
            _outline(Grid(fine, grid.pitch, grid.origin), Grid(own, rough.pitch, rough.origin))
            for fine, own in zip(grid.blurred(1), rough.pixels, strict=True)
        ]
    )


def radii_at(outline: Floats, angles: Array) -> Floats:
    return np.asarray(outline[2] * (1 + _waves(angles) @ outline[3:]))


def rounded_distance(grid: Grid, outline: Floats) -> Floats:
    """From the axis, as if the phantom were squeezed into a circle of its mean radius."""
    distance = grid.distance((outline[0], outline[1]))
    if not outline[3:].any():
        return distance
    y, x = grid.place(*np.ogrid[: grid.shape[0], : grid.shape[1]])
    angles = np.arctan2(y - outline[0], x - outline[1])
    return np.asarray(
        distance
        * outline[2]
        / np.interp(angles, _ANGLES, radii_at(outline, _ANGLES), period=2 * np.pi)
    )


def widest(outline: Floats) -> float:
    return float(radii_at(outline, _ANGLES).max())


def _waves(angles: Array) -> Floats:
    phases = np.multiply.outer(angles, _HARMONICS)
    return np.concatenate([np.sin(phases), np.cos(phases)], axis=-1)


def _outline(fine: Grid, rough: Grid) -> Floats:
    body = _largest_piece(rough)
    if not body.any():
        return _NONE
    # In other units than Hounsfield's, the air would pass for a phantom as wide as the field.
    values = rough.pixels[body]
    if np.mean(values < np.percentile(values, _USUAL_PERCENTILE) - _HOLLOW_HU) > _MOST_HOLLOW:
        return _NONE
    edge = body & ~ndimage.minimum_filter(body, 3, mode="nearest")  # the image's border is no edge
    if edge.sum() >= _FEWEST_EDGE_PIXELS:
        y, x = rough.place(*np.nonzero(edge))
        for fit in (_circle, _oval):
            if (refined := _refined(fine, fit(y, x, max(rough.pitch)), fit)) is not None:
                return refined
    reach = min(np.multiply(fine.shape, fine.pitch)) / 2
    if body.mean() < _OVERFILLING or reach < _LEAST_RADIUS_MM:
        return _NONE
    # The phantom overfills the field, which then stands for it.
    return np.array([*fine.place(*middle(fine.shape)), reach, *_ROUND])


def _largest_piece(rough: Grid) -> Array:
    outside, _ = ndimage.label(np.pad(rough.pixels <= SOLID, 1, constant_values=True))
    filled = (outside != outside[0, 0])[1:-1, 1:-1]
    size = tuple(2 * round(_COUCH_MM / 2 / pitch) + 1 for pitch in rough.pitch)
    labels, count = ndimage.label(ndimage.grey_opening(filled, size, mode="nearest"))
    return np.asarray(labels == (np.bincount(labels.ravel())[1:].argmax() + 1 if count else -1))


def _circle(y: Array, x: Array, least_scatter: float) -> Floats:
    """Points far from the fit count less and less, so that a holder or a couch does not move it."""
    terms, weights = np.column_stack([2 * y, 2 * x, np.ones_like(y)]), np.ones_like(y)
    for _ in range(_REWEIGHTINGS):
        *center, rest = np.linalg.lstsq(terms * weights[:, None], (y**2 + x**2) * weights)[0]
        radius = math.sqrt(max(0, rest + center[0] ** 2 + center[1] ** 2))
        weights = _robust_weights(np.hypot(y - center[0], x - center[1]) - radius, least_scatter)
    return np.array([*center, radius, *_ROUND])


def _oval(y: Array, x: Array, least_scatter: float) -> Floats:
    """The same for a shape that is alike on opposite sides."""
    center, weights = np.array([y.min() + y.max(), x.min() + x.max()]) / 2, np.ones_like(y)
    for _ in range(_REWEIGHTINGS):
        angles, radii = (
            np.arctan2(y - center[0], x - center[1]),
            np.hypot(y - center[0], x - center[1]),
        )
        terms = np.column_stack([np.sin(angles), np.cos(angles), np.ones_like(y), _waves(angles)])
        fitted = np.linalg.lstsq(terms * weights[:, None], radii * weights)[0]
        center += fitted[:2]
        weights = _robust_weights(radii - terms @ fitted, least_scatter)
    if not np.hypot(*fitted[3:].reshape(2, -1)).sum() < _MOST_OVAL * fitted[2]:
        return _NONE
    return np.array([*center, fitted[2], *fitted[3:] / fitted[2]])


def _robust_weights(misses: Floats, least_scatter: float) -> Floats:
    usual = max(least_scatter, float(np.median(np.abs(misses))))
    return np.asarray(1 / (1 + (misses / usual) ** 2))


def _refined(
    fine: Grid, rough: Floats, fit: Callable[[Array, Array, float], Floats]
) -> Floats | None:
    """From where rays cross the edge, if they cross it on the kind of outline that `fit` gives."""
    y, x, radius = rough[:3]
    if not _LEAST_RADIUS_MM < radius < _MOST_RADIUS * max(np.multiply(fine.shape, fine.pitch)):
        return None
    steps = np.arange(-_RAY_REACH_MM, _RAY_REACH_MM + _RAY_STEP_MM, _RAY_STEP_MM)
    along = radii_at(rough, _ANGLES)[:, None] + steps
    rays = fine.index(y + np.sin(_ANGLES)[:, None] * along, x + np.cos(_ANGLES)[:, None] * along)
    values = ndimage.map_coordinates(fine.pixels, rays, order=1, mode="nearest")
    edge = rays[:, :, len(steps) // 2 + _STEPS_OUTSIDE].T
    within = ((edge >= 0) & (edge <= np.subtract(fine.shape, 1))).all(axis=1)
    crossed = within & (values[:, -1] <= SOLID) & (values.max(axis=1) > SOLID)
    if crossed.sum() < max(_FEWEST_RAYS, _LEAST_ON_CIRCLE * within.sum()):
        return None
    values, angles = values[crossed], _ANGLES[crossed]
    last = len(steps) - 1 - (values[:, ::-1] > SOLID).argmax(axis=1)
    inner, outer = np.take_along_axis(values, last[:, None] + [0, 1], 1).T
    reach = along[crossed, last] + _RAY_STEP_MM * (inner - SOLID) / (inner - outer)
    ys, xs = y + reach * np.sin(angles), x + reach * np.cos(angles)
    fitted = fit(ys, xs, _CROSSING_SCATTER_MM)
    down, across = ys - fitted[0], xs - fitted[1]
    misses = np.hypot(down, across) - radii_at(fitted, np.arctan2(down, across))
    near = np.abs(misses) < _ROUNDNESS * fitted[2]
    return fitted if near.sum() >= _LEAST_ON_CIRCLE * within.sum() else None
