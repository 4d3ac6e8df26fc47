"""Operations on image stacks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprime import _arguments as check
from dprime import _core, limits
from dprime._arguments import Array, Floats, Point, Shape
from dprime.errors import InputError, InputTypeError, PremiseError
from dprime.machine import thread_count

Box = tuple[Any, ...]  # of slices


def correlate(images: ArrayLike, templates: ArrayLike, *, threads: int | None = None) -> Floats:
    """Correlates each image with each template: the sum over pixels of their product.

    Float64 images are summed in double precision. Others are summed in single precision over short
    runs, about a typical pixel value, so that an offset costs no accuracy.

    Parameters
    ----------
    images : array_like, shape (images, rows, columns)
        The images. If either argument has the shape (count, slices, rows, columns), both hold
        volumes.
    templates : array_like, shape (templates, rows, columns)
        The templates, each of the size of one image.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    ndarray of float64, shape (images, templates)
        The responses. A single image or a single template drops its axis.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> dp.correlate(np.ones((3, 4, 4)), np.ones((4, 4))).tolist()
    [16.0, 16.0, 16.0]
    """
    pixels = check.kernel_view("images", images)
    weights = check.kernel_array("templates", templates)
    if weights.dtype.kind != "f":
        weights = weights.astype(np.float64)
    axes = 3 if check.holds_volumes(pixels) or check.holds_volumes(weights) else 2
    stack, bank = _stacked("images", pixels, axes), _stacked("templates", weights, axes)
    check.require_same_shape("images", stack.shape[1:], "templates", bank.shape[1:])
    stack, bank = as_tall_images(stack), as_tall_images(bank)
    limits.require_memory(8 * len(stack) * len(bank), "the responses")
    try:
        responses = _core.correlate(stack, bank, thread_count(threads))
    except _core.NonFiniteError:
        check.explain_non_finite(images=pixels, templates=weights)
    return responses.reshape(pixels.shape[:-axes][:1] + weights.shape[:-axes][:1])


def _stacked(name: str, array: Array, axes: int) -> Array:
    return array[None] if axes == array.ndim else check.as_regions(name, array)


def as_tall_images(stack: Array) -> Array:
    """To the core, a volume is one image with its slices below one another."""
    return stack.reshape(len(stack), -1, stack.shape[-1])


def dot(first: Array, second: Array) -> float:
    """The correlation of one image, or one volume, with another."""
    return float(correlate(first[None], second[None])[0, 0])


def filter_images(images: ArrayLike, transfer: ArrayLike, *, threads: int | None = None) -> Array:
    """Filters each image in the frequency domain, as irfft2(rfft2(image) * transfer).

    Parameters
    ----------
    images : array_like, shape (images, rows, columns)
        The images, which are taken to be periodic. One image, or volumes, can be given too.
    transfer : array_like, shape (rows, columns // 2 + 1)
        The real or complex gain at each frequency of NumPy's rfft2. A 3-D transfer filters volumes,
        and a 2-D one filters each of their slices.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    ndarray
        The filtered images in the shape of `images`. Float32 gives float32, and any other type
        gives float64.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> dp.filter_images(np.ones((4, 6)), np.full((4, 4), 2.0))[0].round(9).tolist()
    [2.0, 2.0, 2.0, 2.0, 2.0, 2.0]
    """
    pixels = check.kernel_array("images", images)
    stack = check.as_regions("images", pixels).reshape(-1, *pixels.shape[-2:])
    gains = np.asarray(transfer)
    if gains.dtype.kind not in "biufc":
        raise InputTypeError(f"transfer has dtype {gains.dtype}; give real or complex numbers")
    sides = pixels.shape[-3 if gains.ndim == 3 else -2 :]
    if gains.shape != (grid := (*sides[:-1], sides[-1] // 2 + 1)):
        raise InputError(
            f"transfer has shape {gains.shape}; images of {sides} need the rfft2 grid, {grid}"
        )
    limits.require_memory(stack.size * (4 if stack.dtype == np.float32 else 8), "the result")
    if gains.dtype.kind == "c":  # an imaginary part that the inverse ignores must be finite too
        check.require_finite("transfer", gains)
    try:
        return _core.filter_images(stack, gains, thread_count(threads)).reshape(pixels.shape)
    except _core.NonFiniteError:
        check.explain_non_finite(images=pixels, transfer=gains)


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


def regions(images: ArrayLike, *, center: ArrayLike, size: int | Shape) -> Array:
    """Cuts one region out of each image, on whole pixels.

    Parameters
    ----------
    images : array_like, shape (images, rows, columns)
        The images, or volumes of the shape (cases, slices, rows, columns).
    center : array_like, shape (2,) or (images, 2)
        One (row, column) in pixels, or one for each image. Volumes take (slice, row, column).
    size : int or tuple of int
        The side of the region in pixels, or its side along each axis.

    Returns
    -------
    ndarray, shape (images, size, size)
        A copy of the regions.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> dp.regions(np.arange(16).reshape(1, 4, 4), center=(1.5, 1.5), size=2).tolist()
    [[[5, 6], [9, 10]]]
    """
    stack = check.as_regions("images", check.real_array("images", images))
    centers = check.real_array("center", center)
    if centers.ndim < 2:
        cut = stack[:, *region_box(stack.shape[1:], center, size)].copy()
    elif len(centers) == len(stack):
        boxes = [region_box(stack.shape[1:], each, size) for each in centers]
        cut = np.array([image[box] for image, box in zip(stack, boxes, strict=True)])
    else:
        raise InputError(
            f"center has {len(centers)} rows for {len(stack)} images; give one for each"
        )
    padding = getattr(images, "padding", None)
    if padding and (padded := check.is_padding(cut, padding).any(axis=within(cut))).any():
        raise PremiseError(
            f"the region holds padding, which is not data, in image {padded.argmax()} (counted "
            "from 0); move it, or make it smaller"
        )
    return cut


def within(stack: Array) -> tuple[int, ...]:
    """The axes of one image or volume of a stack."""
    return tuple(range(1, stack.ndim))


def middle(shape: Shape) -> Point:
    return tuple((side - 1) / 2 for side in shape)


def central_box(shape: Shape, size: Shape) -> Box:
    return region_box(shape, middle(shape), size)


def spans(total: int, step: int) -> list[tuple[int, int]]:
    """(start, count) of consecutive batches."""
    return [(start, min(step, total - start)) for start in range(0, total, step)]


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
