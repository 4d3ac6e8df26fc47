"""Looks for a template throughout each image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dprime import _core, limits
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.machine import thread_count
from dprime.errors import InputError
from dprime.pixels.geometry import middle


@dataclass(frozen=True, eq=False)
class Scan:
    """Where a template fits each image best, as `scan` finds it.

    With `maxima`, both arrays have a second axis of that length, with the highest first. Where an
    image has fewer maxima, the score is -inf and the location NaN.

    Attributes
    ----------
    scores : ndarray, shape (images,)
        The highest correlation in each image.
    locations : ndarray, shape (images, 2)
        The (row, column) of the template's centre there.
    """

    scores: Floats
    locations: Floats


def scan(
    images: ArrayLike,
    template: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    maxima: int | None = None,
    separation: float = 0,
    threads: int | None = None,
) -> Scan:
    """Finds where a template correlates best with each image.

    The template is tried at every place at which it lies wholly inside the image.

    Parameters
    ----------
    images : array_like, shape (images, rows, columns)
        The images to search.
    template : array_like, shape (height, width)
        The template, which is smaller than an image.
    mask : array_like of bool, shape (rows, columns), optional
        True where the template's centre may lie.
    maxima : int, optional
        The number of local maxima to list for each image, in place of the highest alone.
    separation : float
        The least distance between two listed maxima, in pixels.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    Scan
        Its `scores` have the shape (images,), and its `locations` have the (row, column) of the
        template's centre in each image. With `maxima`, both have a second axis of that length, with
        the highest first. A missing maximum has the score -inf.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> image = np.zeros((8, 8))
    >>> image[2, 5] = 3
    >>> found = dp.scan(image, [[0, 0, 0], [0, 2, 0], [0, 0, 0]])
    >>> found.scores.round(6).tolist(), found.locations.tolist()
    ([6.0], [[2.0, 5.0]])
    """
    stack = check.as_stack("images", check.kernel_array("images", images))
    weights = check.finite_floats("template", template, dimensions=2)
    allowed = places(stack.shape[1:], weights.shape, mask)
    count = 1 if maxima is None else check.integer("maxima", maxima, least=1)
    apart = check.number("separation", separation, least=0)
    limits.require_memory(24 * count * len(stack), "the maxima")
    flags = np.zeros(0, bool) if mask is None else allowed
    try:
        marks = _core.scan(stack, weights, flags, count, apart, thread_count(threads))
    except _core.NonFiniteError:
        check.explain_non_finite(images=stack, template=weights)
    marks = marks[:, 0] if maxima is None else marks
    return Scan(marks[..., 0], marks[..., 1:] + middle(weights.shape))


def places(shape: Shape, window: Shape, mask: ArrayLike | None) -> Array:
    """Whether the template may lie at each place, by its top left corner."""
    counts = np.subtract(shape, window) + 1
    if counts.min() < 1:
        raise InputError(
            f"the template has shape {window}, which does not fit in images of {shape}"
        )
    if mask is None:
        return np.ones(counts, bool)
    given = check.real_array("mask", mask)
    if given.shape != shape:
        raise InputError(f"mask has shape {given.shape}; give that of one image, {shape}")
    check.require_finite("mask", given)
    allowed = given[window[0] // 2 :, window[1] // 2 :][: counts[0], : counts[1]] != 0
    if not allowed.any():
        raise InputError("mask allows no place at which the template lies wholly inside the image")
    return np.asarray(allowed)
