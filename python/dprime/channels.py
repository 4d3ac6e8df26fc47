"""Channel banks for the Hotelling observer, as float64 (count, rows, columns).

Frequencies are in cycles per pixel. Any other array of that form is a bank too, and so is one of
(count, slices, rows, columns) for volumes.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprime import limits
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime.errors import InputError
from dprime.pixels.geometry import offsets, squared_radii

__all__ = [
    "PRESETS",
    "difference_of_gaussians",
    "gabor",
    "laguerre_gauss",
    "multi_slice",
    "square_bands",
]

_OCTAVES = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4)

#: Settings in use elsewhere, by family and name. Pass one as keyword arguments.
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "difference-of-gaussians": {
        "dense": {"sigma": 0.005, "alpha": 1.4, "q": 1.67, "count": 10, "first": 1},
        "sparse": {"sigma": 0.015, "alpha": 2.0, "q": 2.0, "count": 3, "first": 1},
        "dense-lcd-ct": {"sigma": 0.005, "alpha": 1.4, "q": 1.67, "count": 10, "first": 0},
        "sparse-lcd-ct": {"sigma": 0.015, "alpha": 2.0, "q": 2.0, "count": 3, "first": 0},
    },
    "gabor": {
        "iqmodelo": {"edges": _OCTAVES, "angles": 5, "phases": 2},
        "lcd-ct": {"edges": tuple(edge / 2 for edge in _OCTAVES), "angles": 4, "phases": 1},
    },
    "square-bands": {"octaves": {"edges": _OCTAVES}},
}


def laguerre_gauss(
    shape: int | Shape,
    width: float,
    count: int = 6,
    *,
    center: Point | None = None,
    spacing: float | Point = 1,
) -> Floats:
    """Makes Laguerre-Gauss channels, which suit round signals.

    Channel n is (√2 / a) exp(-πr²/a²) Lₙ(2πr²/a²). In a volume the polynomials are the generalised
    ones of order 1/2, which keeps the channels orthonormal.

    Parameters
    ----------
    shape : int or tuple of int
        One side of a square, (rows, columns), or (slices, rows, columns), in pixels.
    width : float
        The width a, in the unit of `spacing`. From 0.4 to 1 times the signal's diameter is usual.
    count : int
        The number of channels.
    center : tuple of float, optional
        The position of the centre in pixels, counted from 0. The default is the middle.
    spacing : float or tuple of float
        The side of a pixel, or its side along each axis, in any unit of length.

    Returns
    -------
    ndarray of float64, shape (count, *shape)
        The channels, for `Hotelling`.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> bank = dp.channels.laguerre_gauss(64, width=10, count=3).reshape(3, -1)
    >>> bool(np.allclose(bank @ bank.T, np.eye(3)))
    True
    """
    t = 2 * math.pi * squared_radii(shape, center, spacing) / check.positive("width", width) ** 2
    bank, order = _empty_bank(count, t), t.ndim / 2 - 1
    bank[0] = (math.sqrt(2) / width) ** (t.ndim / 2) * np.exp(-t / 2)
    for n in range(1, count):
        earlier = math.sqrt((n - 1) * (n - 1 + order)) * bank[max(n - 2, 0)]
        bank[n] = ((2 * n - 1 + order - t) * bank[n - 1] - earlier) / math.sqrt(n * (n + order))
    return bank


def multi_slice(channels: ArrayLike, slices: int, chosen: Sequence[int] | int) -> Floats:
    """Puts each 2-D channel into each of some slices of a volume.

    With one slice chosen, the Hotelling observer is the single-slice one. With several it is the
    multi-slice observer of type c (Platiša and others, 2011), which weighs all their responses.

    Parameters
    ----------
    channels : array_like, shape (count, rows, columns)
        The 2-D channels.
    slices : int
        The number of slices in a volume.
    chosen : int or sequence of int
        The slices that the observer looks at, counted from 0.

    Returns
    -------
    ndarray of float64, shape (chosen x count, slices, rows, columns)
        The channels, for `Hotelling`.

    Examples
    --------
    >>> import dprime as dp
    >>> plane = dp.channels.laguerre_gauss(32, width=8, count=4)
    >>> dp.channels.multi_slice(plane, 16, range(6, 11)).shape
    (20, 16, 32, 32)
    """
    plane = check.as_stack("channels", check.finite_floats("channels", channels))
    last = check.integer("slices", slices, least=2) - 1
    places = [check.integer("chosen", each, most=last) for each in np.ravel(chosen)]
    bank = _empty_bank(len(places) * len(plane), np.broadcast_to(0.0, (slices, *plane.shape[1:])))
    for index, place in enumerate(places):
        bank[index * len(plane) : (index + 1) * len(plane), place] = plane
    return bank


def difference_of_gaussians(
    shape: int | Shape,
    sigma: float = 0.005,
    alpha: float = 1.4,
    q: float = 1.67,
    count: int = 10,
    *,
    first: int = 1,
    center: Point | None = None,
) -> Floats:
    """Makes band-pass channels that are each the difference of two Gaussians.

    Channel j has the gain exp(-f² / 2(q s)²) - exp(-f² / 2s²), with s = sigma alpha^j.

    Parameters
    ----------
    shape : int or tuple of int
        One side of a square, or (rows, columns), in pixels.
    sigma : float
        The width at j = 0, in cycles per pixel.
    alpha : float
        The ratio of the widths of neighbouring channels.
    q : float
        The ratio of the widths of a channel's two Gaussians.
    count : int
        The number of channels.
    first : int
        The j of the first channel.
    center : tuple of float, optional
        The position of the centre in pixels, counted from 0. The default is the middle.

    Returns
    -------
    ndarray of float64, shape (count, rows, columns)
        The channels, for `Hotelling`.

    Examples
    --------
    >>> import dprime as dp
    >>> sparse = dp.channels.PRESETS["difference-of-gaussians"]["sparse"]
    >>> dp.channels.difference_of_gaussians(64, **sparse).shape
    (3, 64, 64)
    """
    y, x = offsets(shape, center, axes=2)
    bank = _empty_bank(count, y, x)
    check.positive("q", q)
    for channel, j in zip(bank, range(check.integer("first", first), first + count), strict=True):
        s = check.positive("sigma", sigma) * check.positive("alpha", alpha) ** j
        (wide_y, narrow_y), (wide_x, narrow_x) = (
            np.exp(-0.5 * (np.fft.rfftfreq(each.size) / [[q * s], [s]]) ** 2) for each in (y, x)
        )
        # Each Gaussian is a product of two profiles. Gains are subtracted before the transform,
        # where a channel that is too low for its region is not lost in the rounding of its mean.
        down = _in_space(np.array([wide_y - narrow_y, narrow_y]), y)
        across = _in_space(np.array([wide_x, wide_x - narrow_x]), x)
        np.einsum("ky,kx->yx", down, across, out=channel)
    return bank


def square_bands(
    shape: int | Shape, edges: Sequence[float] = _OCTAVES, *, center: Point | None = None
) -> Floats:
    """Makes channels that each pass one band of frequencies, and nothing else.

    Parameters
    ----------
    shape : int or tuple of int
        One side of a square, or (rows, columns), in pixels.
    edges : sequence of float
        The rising edges of the bands, in cycles per pixel. A band holds its upper edge.
    center : tuple of float, optional
        The position of the centre in pixels, counted from 0. The default is the middle.

    Returns
    -------
    ndarray of float64, shape (bands, rows, columns)
        The channels, for `Hotelling`.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.channels.square_bands(64, edges=[1 / 32, 1 / 16, 1 / 8]).shape
    (2, 64, 64)
    """
    y, x = offsets(shape, center, axes=2)
    bands = _bands(edges)
    bank = _empty_bank(len(bands), y, x)
    down, across = np.fft.rfftfreq(y.size), np.fft.rfftfreq(x.size)
    for channel, (low, high) in zip(bank, bands, strict=True):
        f = np.hypot(down[down <= high], across[across <= high, None])
        columns = _in_space(1.0 * ((f > low) & (f <= high)), y)
        distinct, mirrored = _distinct_distances(y)
        np.take(_in_space(columns.T[distinct], x), mirrored, axis=0, out=channel, mode="clip")
    return bank


def gabor(
    shape: int | Shape,
    edges: Sequence[float] = _OCTAVES,
    angles: int = 5,
    phases: int = 2,
    *,
    center: Point | None = None,
) -> Floats:
    """Makes Gabor channels, which respond to a frequency and a direction.

    A channel is exp(-4 ln2 r²/w²) cos(2πf (x cos θ + y sin θ) + φ), where f is the middle of its
    band and w = 4 ln2 / (π bandwidth).

    Parameters
    ----------
    shape : int or tuple of int
        One side of a square, or (rows, columns), in pixels.
    edges : sequence of float
        The rising edges of the bands, in cycles per pixel.
    angles : int
        The number of directions θ, which divide half a turn evenly.
    phases : {1, 2}
        With 1 the phase φ is 0, and with 2 it is also π/2.
    center : tuple of float, optional
        The position of the centre in pixels, counted from 0. The default is the middle.

    Returns
    -------
    ndarray of float64, shape (bands x angles x phases, rows, columns)
        The channels, for `Hotelling`.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.channels.gabor(64).shape
    (40, 64, 64)
    """
    y, x = offsets(shape, center, axes=2)
    bands = _bands(edges)
    check.integer("angles", angles, least=1)
    check.integer("phases", phases, least=1, most=2)
    bank = _empty_bank(len(bands) * angles * phases, y, x)
    settings = itertools.product(bands, range(angles), range(phases))
    for index, ((low, high), angle, phase) in enumerate(settings):
        width, theta = 4 * math.log(2) / (math.pi * (high - low)), math.pi * angle / angles
        # The envelope and the complex wave are both products of a column and a row.
        down, across = (
            np.exp2(-4 * (place / width) ** 2) * np.exp(1j * math.pi * (low + high) * share * place)
            for place, share in ((y, math.sin(theta)), (x, math.cos(theta)))
        )
        down *= 1j**phase
        np.multiply(down.real, across.real, out=bank[index])
        bank[index] -= down.imag * across.imag
    return bank


def _empty_bank(count: int, *places: Floats) -> Floats:
    shape = np.broadcast_shapes(*(each.shape for each in places))
    limits.require_at_most(check.integer("count", count, least=1), limits.CHANNELS, "count")
    limits.require_memory(8 * count * math.prod(shape), "the channel bank")
    return np.zeros((count, *shape))


def _bands(edges: Sequence[float]) -> list[tuple[float, float]]:
    values = check.finite_floats("edges", edges, dimensions=1)
    if len(values) < 2 or values[0] < 0 or (np.diff(values) <= 0).any():
        raise InputError(f"edges is {edges}; give two or more rising frequencies")
    return list(itertools.pairwise(values.tolist()))


def _in_space(gains: Floats, places: Floats) -> Floats:
    """The inverse DFT of each row, about a centre that may lie between pixels.

    A row is an even gain from frequency zero upwards, and may stop where it has fallen to zero.
    """
    shift = np.exp(2j * math.pi * places.flat[0] * np.fft.rfftfreq(places.size)[: gains.shape[1]])
    distinct, mirrored = _distinct_distances(places)
    return np.fft.irfft(gains * shift, places.size).take(distinct[mirrored], axis=1)


def _distinct_distances(places: Floats) -> tuple[Array, Array]:
    """One place at each distance from the centre, and which of them stands for every place.

    Copying from these makes a centred bank symmetric to the last bit, so that it can be folded.
    """
    found = np.unique_all(np.abs(places.ravel()))
    return found.indices, found.inverse_indices
