"""Filtered back-projection."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from dprime import _core, limits
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime._support.machine import thread_count
from dprime.errors import InputError

Filter = str | Sequence[float] | Floats

_SMOOTHING: dict[str, Sequence[float]] = {
    "ram-lak": [1],
    "smooth": [math.cos(k * math.pi / 6.6) ** 3 for k in range(-3, 4)],
    "hann": [0.25, 0.5, 0.25],
    "hamming": [0.23, 0.54, 0.23],
}
FILTERS = (*_SMOOTHING, "shepp-logan", "cosine")


def filter_kernel(filter: Filter, rays: int) -> Floats:
    """Gives the taps of a reconstruction filter, for rays that are one unit apart.

    Parameters
    ----------
    filter : str or sequence of float
        A name from `ct.FILTERS`, or an odd number of taps that smooth the Ram-Lak kernel.
    rays : int
        The number of rays in a view.

    Returns
    -------
    ndarray, shape (2 rays - 1,)
        The taps at the lags from 1 - rays to rays - 1.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.ct.filter_kernel("ram-lak", 2).round(4).tolist()
    [-0.1013, 0.25, -0.1013]
    """
    lags = np.arange(1.0 - rays, rays)
    if isinstance(filter, str):
        check.choice("filter", filter, FILTERS)
        if filter == "shepp-logan":
            return np.asarray(2 / (math.pi**2 * (1 - 4 * lags**2)))
        if filter == "cosine":
            return (_ramp(lags - 0.5) + _ramp(lags + 0.5)) / 2
        filter = _SMOOTHING[filter]
    taps = check.finite_floats("filter", filter, dimensions=1)
    if len(taps) % 2 == 0 or taps.sum() <= 0:
        raise InputError(f"filter is {filter}; give an odd number of taps with a positive sum")
    reach = rays + len(taps) // 2
    return np.convolve(_ramp(np.arange(1.0 - reach, reach)), taps / taps.sum(), "valid")


def reconstruct(
    sinograms: ArrayLike,
    size: int,
    ray_spacing: float = 1.0,
    filter: Filter = "ram-lak",
    *,
    threads: int | None = None,
) -> Array:
    """Reconstructs parallel-beam sinograms by filtered back-projection.

    At the angle θ, the pixel x to the right of the centre and y above it lies x cos θ + y sin θ
    from the middle of the detector. Rays are interpolated linearly, and are zero past the detector.

    Parameters
    ----------
    sinograms : array_like, shape (images, views, rays)
        Line integrals in pixel value x pixel. The views cover 180° evenly.
    size : int
        The side of each image, in pixels.
    ray_spacing : float
        The distance between rays, in pixels.
    filter : str or sequence of float
        A name from `ct.FILTERS`, or an odd number of taps that smooth the Ram-Lak kernel.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    ndarray, shape (images, size, size)
        The images. Float32 gives float32, and any other type gives float64.

    Examples
    --------
    >>> import dprime as dp
    >>> geometry = dp.ct.Geometry(size=65, rays=101, ray_spacing=1)
    >>> sinogram = dp.ct.project([dp.ct.Disk((32, 32), 30, 100)], geometry)
    >>> round(float(dp.ct.reconstruct(sinogram, 65)[32, 32]))
    100
    """
    data = check.kernel_array("sinograms", sinograms)
    stack = check.as_stack("sinograms", data)
    size, _ = check.image_shape("size", check.integer("size", size, least=1))
    spacing = check.number("ray_spacing", ray_spacing, least=1e-6, most=1e6)
    count, views, rays = stack.shape
    limits.require_at_most(rays, limits.IMAGE_SIDE, "the number of rays")
    threads = thread_count(threads)
    batches = 64 * views * rays * min(threads, count)
    limits.require_memory(count * size**2 * max(4, stack.itemsize) + batches, "the reconstruction")
    kernel = filter_kernel(filter, rays) / spacing
    try:
        images = _core.reconstruct(stack, size, spacing, kernel, threads)
    except _core.NonFiniteError:
        check.explain_non_finite(sinograms=data)
    return images.reshape(*data.shape[:-2], size, size)


def _ramp(t: Floats) -> Floats:
    """The impulse response of |f| up to Nyquist."""
    return np.asarray(np.sinc(t) / 2 - np.sinc(t / 2) ** 2 / 4)
