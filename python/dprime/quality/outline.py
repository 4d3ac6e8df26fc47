"""The round outline of a phantom in each slice."""

import math

import numpy as np
from scipy import ndimage

from dprime._support.arguments import Array, Floats
from dprime.quality.coarse import Grid

SOLID = -500.0  # HU

_COUCH_MM = 6
_LEAST_RADIUS_MM = 10
_ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
_NONE = np.full(3, np.nan)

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
    """Each slice's (y, x, radius) in mm, or NaN where it has no phantom."""
    rough = grid.binned(2)
    return np.array(
        [
            _outline(Grid(fine, grid.pitch, grid.origin), Grid(own, rough.pitch, rough.origin))
            for fine, own in zip(grid.blurred(1), rough.pixels, strict=True)
        ]
    )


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
        if (refined := _refined(fine, _circle(y, x, least_scatter=max(rough.pitch)))) is not None:
            return refined
    reach = min(np.multiply(fine.shape, fine.pitch)) / 2
    if body.mean() < _OVERFILLING or reach < _LEAST_RADIUS_MM:
        return _NONE
    # The phantom overfills the field, which then stands for it.
    middle = fine.place(*(np.array(fine.shape) - 1) / 2)
    return np.array([*middle, reach])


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
        misses = np.abs(np.hypot(y - center[0], x - center[1]) - radius)
        weights = 1 / (1 + (misses / max(least_scatter, float(np.median(misses)))) ** 2)
    return np.array([*center, radius])


def _refined(fine: Grid, circle: Floats) -> Floats | None:
    """From where rays cross the edge, if they cross it on a circle."""
    y, x, radius = circle
    if not _LEAST_RADIUS_MM < radius < _MOST_RADIUS * max(np.multiply(fine.shape, fine.pitch)):
        return None
    steps = radius + np.arange(-_RAY_REACH_MM, _RAY_REACH_MM + _RAY_STEP_MM, _RAY_STEP_MM)
    rays = fine.index(y + np.outer(np.sin(_ANGLES), steps), x + np.outer(np.cos(_ANGLES), steps))
    values = ndimage.map_coordinates(fine.pixels, rays, order=1, mode="nearest")
    edge = rays[:, :, len(steps) // 2 + _STEPS_OUTSIDE].T
    within = ((edge >= 0) & (edge <= np.subtract(fine.shape, 1))).all(axis=1)
    crossed = within & (values[:, -1] <= SOLID) & (values.max(axis=1) > SOLID)
    if crossed.sum() < max(_FEWEST_RAYS, _LEAST_ON_CIRCLE * within.sum()):
        return None
    values, angles = values[crossed], _ANGLES[crossed]
    last = len(steps) - 1 - (values[:, ::-1] > SOLID).argmax(axis=1)
    inner, outer = np.take_along_axis(values, last[:, None] + [0, 1], 1).T
    reach = steps[last] + _RAY_STEP_MM * (inner - SOLID) / (inner - outer)
    ys, xs = y + reach * np.sin(angles), x + reach * np.cos(angles)
    fitted = _circle(ys, xs, least_scatter=_CROSSING_SCATTER_MM)
    near = np.abs(np.hypot(ys - fitted[0], xs - fitted[1]) - fitted[2]) < _ROUNDNESS * fitted[2]
    return fitted if near.sum() >= _LEAST_ON_CIRCLE * within.sum() else None
