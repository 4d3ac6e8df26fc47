"""Operations on image stacks."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dprime import _arguments as check
from dprime import _core, limits
from dprime._arguments import Array, Floats, Point, Shape
from dprime.errors import InputError, InputTypeError, PremiseError
from dprime.machine import thread_count

Box = tuple[slice, slice]


def correlate(images: ArrayLike, templates: ArrayLike, *, threads: int | None = None) -> Floats:
    """The sum over pixels of image x template, as float64 (images, templates).

    A single 2-D image or template drops its axis from the result. Float64 images are summed in
    double precision. Others are summed in single precision over short runs, about a typical pixel
    value, so that an offset costs no accuracy.

    >>> correlate(np.ones((3, 4, 4)), np.ones((2, 4, 4))).shape
    (3, 2)
    """
    pixels = check.kernel_array("images", images)
    weights = check.kernel_array("templates", templates)
    if weights.dtype.kind != "f":
        weights = weights.astype(np.float64)
    stack, bank = check.as_stack("images", pixels), check.as_stack("templates", weights)
    check.require_same_shape("images", pixels.shape, "templates", weights.shape)
    limits.require_memory(8 * len(stack) * len(bank), "the responses")
    try:
        responses = _core.correlate(stack, bank, thread_count(threads))
    except _core.NonFiniteError:
        check.explain_non_finite(images=pixels, templates=weights)
    return responses.reshape(pixels.shape[:-2][:1] + weights.shape[:-2][:1])


def filter_images(images: ArrayLike, transfer: ArrayLike, *, threads: int | None = None) -> Array:
    """irfft2(rfft2(image) * transfer) for each image, with a real or complex transfer.

    Float32 images give float32, and all others float64.

    >>> filter_images(np.ones((4, 6)), np.full((4, 4), 2.0))[0].round(9).tolist()
    [2.0, 2.0, 2.0, 2.0, 2.0, 2.0]
    """
    pixels = check.kernel_array("images", images)
    stack = check.as_stack("images", pixels)
    gains = np.asarray(transfer)
    if gains.dtype.kind not in "biufc":
        raise InputTypeError(f"transfer has dtype {gains.dtype}; give real or complex numbers")
    grid = (stack.shape[1], stack.shape[2] // 2 + 1)
    if gains.shape != grid:
        raise InputError(
            f"transfer has shape {gains.shape}; images of {stack.shape[1:]} need the rfft2 grid, "
            f"{grid}"
        )
    limits.require_memory(stack.size * (4 if stack.dtype == np.float32 else 8), "the result")
    if gains.dtype.kind == "c":  # an imaginary part that the inverse ignores must be finite too
        check.require_finite("transfer", gains)
    try:
        return _core.filter_images(stack, gains, thread_count(threads)).reshape(pixels.shape)
    except _core.NonFiniteError:
        check.explain_non_finite(images=pixels, transfer=gains)


def region_box(shape: tuple[int, ...], center: ArrayLike, size: int | Shape) -> Box:
    """The rows and columns of the region whose centre is nearest to `center`."""
    sides = check.image_shape("size", size)
    middle = check.point("center", center)
    top, left = (math.floor(c - (n - 1) / 2 + 0.5) for c, n in zip(middle, sides, strict=True))
    if min(top, left) < 0 or top + sides[0] > shape[-2] or left + sides[1] > shape[-1]:
        raise InputError(
            f"a region of {sides[0]} x {sides[1]} at center ({middle[0]:g}, {middle[1]:g}) reaches "
            f"outside the {shape[-2]} x {shape[-1]} image; move it or make it smaller"
        )
    return slice(top, top + sides[0]), slice(left, left + sides[1])


def regions(images: ArrayLike, *, center: ArrayLike, size: int | Shape) -> Array:
    """A copy of one region of each image, as (images, size, size). Pixels are not interpolated.

    `center` is one (row, column), or one for each image.

    >>> regions(np.arange(16).reshape(1, 4, 4), center=(1.5, 1.5), size=2).tolist()
    [[[5, 6], [9, 10]]]
    """
    stack = check.as_stack("images", check.real_array("images", images))
    centers = check.real_array("center", center)
    if centers.ndim < 2:
        cut = stack[:, *region_box(stack.shape, center, size)].copy()
    elif len(centers) == len(stack):
        boxes = [region_box(stack.shape, each, size) for each in centers]
        cut = np.array([image[box] for image, box in zip(stack, boxes, strict=True)])
    else:
        raise InputError(
            f"center has {len(centers)} rows for {len(stack)} images; give one for each"
        )
    padding = getattr(images, "padding", None)
    if padding and (padded := check.is_padding(cut, padding).any(axis=(1, 2))).any():
        raise PremiseError(
            f"the region holds padding, which is not data, in image {padded.argmax()} (counted "
            "from 0); move it, or make it smaller"
        )
    return cut


def central_box(shape: Shape, size: Shape) -> Box:
    return region_box(shape, ((shape[0] - 1) / 2, (shape[1] - 1) / 2), size)


def spans(total: int, step: int) -> list[tuple[int, int]]:
    """(start, count) of consecutive batches."""
    return [(start, min(step, total - start)) for start in range(0, total, step)]


def support(templates: Array) -> Box:
    """The smallest box outside which every template is lost in its own rounding error."""
    matters = np.zeros(templates.shape[-2:], bool)
    for size in map(np.abs, templates.reshape(-1, *matters.shape)):
        matters |= size >= 1e-15 * size.max()
    rows, columns = np.flatnonzero(matters.any(axis=1)), np.flatnonzero(matters.any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def offsets(shape: int | Shape, center: Point | None) -> tuple[Floats, Floats]:
    """Each pixel's row and column distance from `center`, as arrays that broadcast."""
    rows, columns = check.image_shape("shape", shape)
    limits.require_memory(32 * rows * columns, f"an image of {rows} x {columns}")
    middle = ((rows - 1) / 2, (columns - 1) / 2)
    row, column = middle if center is None else check.point("center", center)
    return np.arange(rows)[:, None] - row, np.arange(columns)[None, :] - column


def frequencies(shape: Shape) -> tuple[Floats, Floats]:
    """The row and column frequencies of the rfft2 grid, as arrays that broadcast."""
    return np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])[None, :]
