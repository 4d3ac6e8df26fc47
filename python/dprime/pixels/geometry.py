"""Places, distances and frequencies on a grid of pixels."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprime import limits
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime.errors import InputError

Box = tuple[Any, ...]  # of slices

_BATCH_PIXELS, _BATCH_IMAGES = 1 << 20, 256


def region_box(shape: Shape, center: ArrayLike, size: int | Shape) -> Box:
    """The rows and columns of the region whose centre is nearest to `center`."""
    sides = check.image_shape("size", size, len(shape))
    place = check.point("center", center, len(shape))
    firsts = [math.floor(c - (n - 1) / 2 + 0.5) for c, n in zip(place, sides, strict=True)]
    box = tuple(slice(first, first + n) for first, n in zip(firsts, sides, strict=True))
    if any(own.start < 0 or own.stop > side for own, side in zip(box, shape, strict=True)):
        raise InputError(
            f"a region of {' x '.join(map(str, sides))} at center "
            f"({', '.join(f'{each:g}' for each in place)}) reaches outside the "
            f"{' x '.join(map(str, shape))} image; move it or make it smaller"
        )
    return box


def region_corners(shape: Shape, centers: Array, size: Shape) -> Array:
    """The first pixel of each region, for rows of centres."""
    region_box(shape, centers[0], size)
    corners = np.floor(centers - (np.array(size) - 1) / 2 + 0.5)
    outside = ~((corners >= 0) & (corners + size <= shape)).all(axis=1)
    if outside.any():
        region_box(shape, centers[outside.argmax()], size)  # which words the refusal
    return np.asarray(corners, int)


def middle(shape: Shape) -> Point:
    return tuple((side - 1) / 2 for side in shape)


def central_box(shape: Shape, size: Shape) -> Box:
    return region_box(shape, middle(shape), size)


def batch_size(shape: Shape) -> int:
    return max(1, min(_BATCH_IMAGES, _BATCH_PIXELS // math.prod(shape)))


def spans(total: int, step: int) -> list[tuple[int, int]]:
    """(start, count) of consecutive batches."""
    return [(start, min(step, total - start)) for start in range(0, total, step)]


def in_batches(stack: Array) -> Iterator[Array]:
    for start, count in spans(len(stack), batch_size(stack.shape[1:])):
        yield stack[start : start + count]


def support(templates: Array) -> Box:
    """The rows and columns outside which every template is lost in its own rounding error."""
    matters = np.zeros(templates.shape[-2:], bool)
    for size in map(np.abs, templates):
        matters |= (size >= 1e-15 * size.max()).reshape(-1, *matters.shape).any(axis=0)
    rows, columns = np.flatnonzero(matters.any(axis=1)), np.flatnonzero(matters.any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def offsets(
    shape: int | Shape, center: Point | None, spacing: float | Point = 1, axes: int | None = None
) -> tuple[Floats, ...]:
    """Each pixel's distance from `center` along each axis, as arrays that broadcast.

    `center` is in pixels, and the distances in the unit of `spacing`.
    """
    sides = check.image_shape("shape", shape, axes) if axes else check.region_shape("shape", shape)
    limits.require_memory(32 * math.prod(sides), f"an image of {' x '.join(map(str, sides))}")
    place = middle(sides) if center is None else check.point("center", center, len(sides))
    steps = check.pixel_spacing("spacing", spacing, len(sides))
    return np.ix_(*((np.arange(n) - c) * d for n, c, d in zip(sides, place, steps, strict=True)))


def squared_radii(shape: int | Shape, center: Point | None, spacing: float | Point = 1) -> Floats:
    return np.asarray(sum(each**2 for each in offsets(shape, center, spacing)))


def frequencies(shape: Shape) -> tuple[Floats, ...]:
    """Those along each axis of the rfft2 or rfftn grid, as arrays that broadcast."""
    return np.ix_(*map(np.fft.fftfreq, shape[:-1]), np.fft.rfftfreq(shape[-1]))


def radial_frequencies(shape: Shape, spacing: Point) -> Floats:
    """On the grid of fft2, in cycles per unit of `spacing`."""
    rows, columns = (np.fft.fftfreq(n, pitch) for n, pitch in zip(shape, spacing, strict=True))
    return np.asarray(np.hypot(rows[:, None], columns))
