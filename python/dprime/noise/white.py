"""Unit normals from the core's counter-based generator."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprime import _core, limits
from dprime._support import arguments as check
from dprime._support import seeds
from dprime._support.arguments import Shape
from dprime._support.machine import thread_count


class Request(NamedTuple):
    fields: int
    seed: int
    start: int
    stream: int


def checked_request(count: int, shape: Shape, seed: int | None, start: int, stream: int) -> Request:
    count = check.integer("count", count)
    limits.require_memory(
        4 * count * math.prod(shape),
        f"{count:,} fields of {' x '.join(map(str, shape))}",
        "take them in chunks with start=",
    )
    return Request(
        count,
        seeds.draw() if seed is None else check.seed_value(seed),
        check.integer("start", start, most=2**64 - 1 - count),
        check.integer("stream", stream, most=2**32 - 1),
    )


def white(
    count: int,
    shape: int | Shape,
    *,
    seed: int | None = None,
    start: int = 0,
    stream: int = 0,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """Makes images of independent normal pixels, with a mean of 0 and an SD of 1.

    Parameters
    ----------
    count : int
        The number of images.
    shape : int or tuple of int
        One side of a square, (rows, columns), or (slices, rows, columns), in pixels.
    seed : int, optional
        The seed. Without one, the images differ from call to call.
    start : int
        The number of the first image. An image depends on the seed and its number alone.
    stream : int
        Each stream is a separate set of images for the same seed.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    ndarray of float32, shape (count, *shape)
        The images.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.noise.white(3, 16, seed=1).shape
    (3, 16, 16)
    """
    sides = check.region_shape("shape", shape)
    count, seed, start, stream = checked_request(count, sides, seed, start, stream)
    values = _core.white_noise(count, math.prod(sides), seed, start, stream, thread_count(threads))
    return values.reshape(count, *sides)


def normals(count: int, *, seed: int, stream: int, start: int = 0) -> NDArray[np.float32]:
    """A flat run of normals. Unlike NumPy's, it is the same in every release of NumPy."""
    return _core.white_noise(1, count, seed, start, stream, 1).reshape(count)


def shuffled(count: int, *, seed: int, stream: int, start: int = 0) -> NDArray[np.intp]:
    """The numbers below `count` in a seeded order."""
    return np.argsort(normals(count, seed=seed, stream=stream, start=start), kind="stable")
