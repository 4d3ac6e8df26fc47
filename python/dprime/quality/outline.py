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
    if np.mean(rough.pixels[body] < np.percentile(rough.pixels[body], 80) + 1.6 * SOLID) > 0.3:
        return _NONE
    edge = body & ~ndimage.minimum_filter(body, 3, mode="nearest")  # the image's border is no edge
    if edge.sum() >= 16:
        y, x = rough.place(*np.nonzero(edge))
        if (refined := _refined(fine, _circle(y, x, least_scatter=max(rough.pitch)))) is not None:
            return refined
    reach = min(np.multiply(fine.shape, fine.pitch)) / 2
    if body.mean() < 0.95 or reach < _LEAST_RADIUS_MM:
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
    for _ in range(12):
        *center, rest = np.linalg.lstsq(terms * weights[:, None], (y**2 + x**2) * weights)[0]
        radius = math.sqrt(max(0, rest + center[0] ** 2 + center[1] ** 2))
        misses = np.abs(np.hypot(y - center[0], x - center[1]) - radius)
        weights = 1 / (1 + (misses / max(least_scatter, float(np.median(misses)))) ** 2)
    return np.array([*center, radius])


def _refined(fine: Grid, circle: Floats) -> Floats | None:
    """From where rays cross the edge, if they cross it on a circle."""
    y, x, radius = circle
    if not _LEAST_RADIUS_MM < radius < 1.5 * max(np.multiply(fine.shape, fine.pitch)):
        return None
    step = 0.5
    steps = radius + np.arange(-5, 5.1, step)
    rays = fine.index(y + np.outer(np.sin(_ANGLES), steps), x + np.outer(np.cos(_ANGLES), steps))
    values = ndimage.map_coordinates(fine.pixels, rays, order=1, mode="nearest")
    edge = rays[:, :, len(steps) // 2 + 3].T  # a little outside it
    within = ((edge >= 0) & (edge <= np.subtract(fine.shape, 1))).all(axis=1)
    crossed = within & (values[:, -1] <= SOLID) & (values.max(axis=1) > SOLID)
    if crossed.sum() < max(12, 0.7 * within.sum()):
        return None
    values, angles = values[crossed], _ANGLES[crossed]
    last = len(steps) - 1 - (values[:, ::-1] > SOLID).argmax(axis=1)
    inner, outer = np.take_along_axis(values, last[:, None] + [0, 1], 1).T
    reach = steps[last] + step * (inner - SOLID) / (inner - outer)
    ys, xs = y + reach * np.sin(angles), x + reach * np.cos(angles)
    found = _circle(ys, xs, least_scatter=0.3)
    near = np.abs(np.hypot(ys - found[0], xs - found[1]) - found[2]) < 0.02 * found[2]
    return found if near.sum() >= 0.7 * within.sum() else None
