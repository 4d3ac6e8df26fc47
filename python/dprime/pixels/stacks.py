"""Correlates, filters and cuts stacks of images."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from dprime import _core, limits
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.machine import thread_count
from dprime.errors import InputError, InputTypeError, PremiseError
from dprime.pixels.geometry import region_box, region_corners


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


def inside_mask(absent: Array, present: Array) -> Array | None:
    """If both classes are masked to a constant, the pixels that the mask leaves."""
    varying = _core.varying_pixels(as_tall_images(absent), as_tall_images(present))
    return varying.reshape(absent.shape[1:]) if 1 < varying.sum() < varying.size else None


def with_signal(stack: Array, signal: ArrayLike, *, precise: bool = True) -> Array:
    """Each image plus the signal, in double precision or in single."""
    view, added = check.kernel_view("images", stack), np.broadcast_to(signal, stack.shape[1:])
    try:
        summed = _core.insert_signal(as_tall_images(view), added, precise, thread_count())
    except _core.NonFiniteError:
        check.explain_non_finite(images=view)
    return summed.reshape(stack.shape)


def without_mean(stack: Array, inside: Array | None = None) -> Floats:
    """Only the pixels `inside` a mask have a level. The others become zero."""
    view = check.kernel_view("images", stack)
    try:
        return _core.remove_level(as_tall_images(view), inside, thread_count()).reshape(stack.shape)
    except _core.NonFiniteError:
        check.explain_non_finite(images=view)


def pixel_moments(stack: Array) -> tuple[Floats, Floats]:
    """Each pixel's mean, and its variance between the images."""
    view = check.kernel_view("images", stack)
    try:
        mean, variance = _core.pixel_moments(as_tall_images(view), thread_count())
    except _core.NonFiniteError:
        check.explain_non_finite(images=view)
    return mean.reshape(stack.shape[1:]), variance.reshape(stack.shape[1:])


def cut_at(stack: Array, corners: Array, size: Shape) -> Array:
    """From each image or volume, the region of `size` whose first pixel is its row of `corners`."""
    view = check.kernel_view("images", stack)
    places = np.column_stack([np.arange(len(stack)), corners[:, -2:]])
    if len(size) == 3:  # slice by slice
        places = places.repeat(size[0], axis=0)
        places[:, 1] += (corners[:, :1] + np.arange(size[0])).ravel() * stack.shape[2]
    cut = _core.cut_regions(as_tall_images(view), places, (size[-2], size[-1]))
    return cut.reshape(len(stack), *size).astype(stack.dtype, copy=False)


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
        sides = check.image_shape("size", size, stack.ndim - 1)
        cut = cut_at(stack, region_corners(stack.shape[1:], centers, sides), sides)
    else:
        raise InputError(
            f"center has {len(centers)} rows for {len(stack)} images; give one for each"
        )
    padding, within = getattr(images, "padding", None), tuple(range(1, cut.ndim))
    if padding and (padded := check.is_padding(cut, padding).any(axis=within)).any():
        raise PremiseError(
            f"the region holds padding, which is not data, in image {padded.argmax()} (counted "
            "from 0); move it, or make it smaller"
        )
    return cut
