"""The task transfer function, from the edge of a round insert."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from dprime._statistics.student import StandardError, log_error
from dprime._statistics.sums import robust_sd
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Point
from dprime.errors import InputError
from dprime.quality.coarse import Grid
from dprime.quality.disks import solved
from dprime.quality.rods import Rod, rod_near, same_size

LEAST_CNR = 40
#: A given radius is used if it is within this share of the fitted one.
RADIUS_TOLERANCE = 0.1
#: Sectors share the centre, the contrast and their borders' noise, which their scatter misses.
SECTOR_WIDENING = 1.2

_BINS_PER_PIXEL = 5
_SECTORS = 12
_LEAST_RADIUS_BY_F50 = 1.5
_LEAST_RADIUS = 3  # pixels
_WAVES = 2  # the slowest round the edge: in CT noise, quicker ones overstate the contrast's error
_HIGHEST_FREQUENCY, _FREQUENCIES = 0.75, 151  # per pixel; the bins resolve more than Nyquist

# These distances are in radii. The core and the background are clear of the edge's blur.
_CORE, _BACKGROUND, _PROFILE_REACH = 0.6, 1.4, 1.8
_ROOM = 1.5  # the image must hold this much, and so some background on every side
_CUT = 3  # it leaves the profile room to find its intruders whole
_FLAT_TAPER = 0.4  # to either side of the edge
_NOISY_BLUR = 0.3  # in the place of a noisy edge's own, whose f50 would add to the contrast's error
_NEAREST = 1.001  # times the least distance, so that a tiny core still has a pixel

# An intruder stands out by so many SDs and by this share of the contrast.
_INTRUDER_SDS, _INTRUDER_SHARE = 5, 0.05
_INTRUDER_REACH = 1.3  # radii; its margin may come no nearer to the edge
_MOST_INTRUDED = 0.6  # of the background, beyond which they are the background


@dataclass(frozen=True, eq=False)
class TaskTransferFunction:
    """A measured task transfer function, as `ttf` returns it.

    Attributes
    ----------
    frequencies, values : ndarray
        The frequencies in cycles per mm, and the TTF at each. Withheld values are NaN.
    center : tuple of float
        The insert's refined (row, column).
    contrast : float
        The insert's contrast, in pixel values.
    radius : float
        The insert's fitted radius, in pixels.
    slices : range
        The slices that were used.
    cnr : float
        The contrast over the noise of those slices' mean.
    status : str
        It is "ok", or why the values are withheld: "too noisy" or "too small".
    """

    frequencies: Floats
    values: Floats
    center: Point
    contrast: float
    radius: float = math.nan
    slices: range = range(0)
    cnr: float = math.inf
    status: str = "ok"
    #: The same without each sector of the edge in turn.
    without_each: tuple[TaskTransferFunction, ...] = field(default=(), repr=False)

    def frequency_at(self, share: float) -> float:
        """Returns the frequency in cycles per mm at which the TTF first falls to a share, or NaN.

        Parameters
        ----------
        share : float
            The share, such as 0.5 for f50.
        """
        below = np.flatnonzero(self.values <= check.fraction("share", share))
        if not len(below):
            return math.nan
        around = [below[0], below[0] - 1]
        return float(np.interp(share, self.values[around], self.frequencies[around]))

    def f50_interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """Returns the limits of the frequency at which the TTF is 50%, in cycles per mm.

        Parameters
        ----------
        confidence : float
            The confidence of the intervals, between 0 and 1.
        """
        error = log_error([each.frequency_at(0.5) for each in self.without_each], SECTOR_WIDENING)
        return error.about_log(self.frequency_at(0.5), confidence)

    def contrast_interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """Returns the limits of the contrast.

        Parameters
        ----------
        confidence : float
            The confidence of the intervals, between 0 and 1.
        """
        return self.contrast_error.about(self.contrast, confidence)

    @property
    def contrast_error(self) -> StandardError:
        """From the slowest waves round the edge, each of which has a sine and a cosine."""
        waves = np.fft.rfft([each.contrast for each in self.without_each])[1 : 1 + _WAVES]
        size = float(np.sqrt(np.mean(np.abs(waves) ** 2))) * (1 - 1 / _SECTORS)
        return StandardError(size, 2 * _WAVES)


def ttf(
    images: ArrayLike, *, center: Point, radius: float, spacing: float | Point = 1.0
) -> TaskTransferFunction:
    """Measures the task transfer function on the edge of a round insert.

    The insert's surroundings must be uniform out to 1.5 radii. Its radius is fitted, only the
    slices in which it is whole are used, and a TTF that they cannot support is withheld.

    Parameters
    ----------
    images : array_like, shape (slices, rows, columns)
        The slices, whose mean is measured.
    center : tuple of float
        The insert's (row, column) in pixels, which need only be near.
    radius : float
        The insert's radius in pixels, which need only be near.
    spacing : float or tuple of float
        The side of a pixel in mm, or its (row, column) sides.

    Returns
    -------
    TaskTransferFunction
        The curve, with the insert's refined centre and its contrast.

    Examples
    --------
    >>> import dprime as dp
    >>> rod = 10 * dp.noise.white(20, 64, seed=1) + dp.signals.disk(64, 24, amplitude=500)
    >>> found = dp.quality.ttf(rod, center=(32, 32), radius=12, spacing=0.5)
    >>> found.status, round(found.contrast, -1)
    ('ok', 500.0)
    """
    stack = check.as_stack("images", check.kernel_array("images", images))
    check.require_finite("images", stack)
    scan = Grid(stack, check.pixel_spacing("spacing", spacing))
    y, x = np.multiply(check.point("center", center), scan.pitch)
    size = check.positive("radius", radius) * scan.pitch[1]
    return corrected(insert_transfer(scan, (y, x), size), scan.pitch)


def corrected(found: TaskTransferFunction, spacing: Point) -> TaskTransferFunction:
    """The profile is read midway between its bins, a blur that costs f50 up to 1.4%."""
    gain = 1 / np.cos(np.pi * found.frequencies * min(spacing) / _BINS_PER_PIXEL)
    each = tuple(replace(own, values=own.values * gain) for own in found.without_each)
    return replace(found, values=found.values * gain, without_each=each)


def insert_transfer(scan: Grid, center: Point, radius: float) -> TaskTransferFunction:
    """The same for any part of a scan, with the position in mm."""
    given = _in_pixels(scan, center)
    _require_room(scan, center, radius / 2, given)
    if isinstance(rod := rod_near(scan, center, radius), str):
        raise InputError(f"no insert stands out at {given}: {rod}; check center and radius")
    near = abs(radius / rod.disk.radius - 1) < RADIUS_TOLERANCE
    size = radius if near else rod.disk.radius
    _require_room(scan, rod.disk.center, size, given)
    found = edge_transfer(scan, rod.whole, rod.disk.center, size)
    found = replace(found, radius=rod.disk.radius / scan.pitch[1])
    measured = float(np.nan_to_num(found.frequency_at(0.5), nan=found.frequencies[-1]))
    f50 = measured if found.cnr >= LEAST_CNR else math.inf
    if rod.disk.radius * f50 < _LEAST_RADIUS_BY_F50 or found.radius < _LEAST_RADIUS:
        # The blur reaches such a rod's centre, which then never has its full contrast.
        shift = rod.disk.contrast - found.contrast
        each = tuple(replace(own, contrast=own.contrast + shift) for own in found.without_each)
        return withheld(replace(found, contrast=rod.disk.contrast, without_each=each), "too small")
    return found if found.cnr >= LEAST_CNR else withheld(found, "too noisy")


def faint_transfer(
    scan: Grid, center: Point, radius: float, *, choose_slices: bool
) -> TaskTransferFunction:
    """Only the contrast, of an insert that is taken to be where it is said to be."""
    if radius < max(scan.pitch):
        raise InputError(
            "its radius is under a pixel, which leaves it no background; check its unit"
        )
    _require_room(scan, center, radius, _in_pixels(scan, center))
    rod = rod_near(scan, center, radius) if choose_slices else None
    slices = range(len(scan.pixels))
    if isinstance(rod, Rod) and same_size(rod.disk.radius, radius):
        slices = rod.whole
    return withheld(edge_transfer(scan, slices, center, radius), "low contrast")


def withheld(found: TaskTransferFunction, status: str) -> TaskTransferFunction:
    return replace(found, values=found.values * math.nan, status=status)


def _in_pixels(scan: Grid, center: Point) -> str:
    return "({:g}, {:g})".format(*np.divide(center, scan.pitch))


def _require_room(scan: Grid, center: Point, radius: float, given: str) -> None:
    middle = scan.index(*center)
    if min(*middle, *(np.subtract(scan.shape, 1) - middle)) * min(scan.pitch) < _ROOM * radius:
        raise InputError(f"the insert at {given} is too near the edge of the image")


def edge_transfer(scan: Grid, slices: range, center: Point, radius: float) -> TaskTransferFunction:
    mean = scan.around(center, _CUT * radius).mean(slices)
    near = mean.distance(center) < _PROFILE_REACH * radius
    edge = _Edge(mean, center, radius, near & ~_intruders(mean, center, radius))
    everything = np.ones(len(edge.sector), bool)
    values, pixel = edge.transfer(everything), tuple(np.divide(center, scan.pitch).tolist())
    # The contrast takes every pixel that is clear of the edge's blur, on either side.
    blur = min(1 / edge.frequencies[np.argmax(values <= 0.5) or -1], radius / 2)
    if abs(edge.contrast(everything, blur)) < LEAST_CNR * edge.noise:
        blur = _NOISY_BLUR * radius
    contrast = edge.contrast(everything, blur)
    cnr = abs(contrast) / edge.noise if edge.noise else math.inf
    found = TaskTransferFunction(
        edge.frequencies, values, pixel, contrast, radius / scan.pitch[1], slices, cnr
    )
    parts = (
        replace(found, values=edge.transfer(kept), contrast=edge.contrast(kept, blur))
        for kept in (edge.sector != each for each in range(_SECTORS))
    )
    return replace(found, without_each=tuple(parts))


def _levels(values: Array, distance: Floats, radius: float) -> tuple[float, float, Array]:
    """The background, the contrast, and which pixels are the background's."""
    around = (distance > _BACKGROUND * radius) & (distance < _PROFILE_REACH * radius)
    background = float(np.median(values[around]))
    core = distance < max(_CORE * radius, distance.min() * _NEAREST)
    return background, float(np.median(values[core])) - background, around


def _noise(residuals: Floats) -> float:
    """The background of an insert that is under a pixel in radius can be empty."""
    return float(robust_sd(residuals)) if len(residuals) else math.nan


def _intruders(mean: Grid, center: Point, radius: float) -> Array:
    """A neighbouring rod or an edge can lie beyond the fit's window, and within the profile's."""
    distance = mean.distance(center)
    background, contrast, around = _levels(mean.pixels, distance, radius)
    noise = _noise(mean.pixels[around] - background)
    least = max(_INTRUDER_SDS * noise, _INTRUDER_SHARE * abs(contrast))
    odd = (np.abs(mean.pixels - background) > least) & (distance > _BACKGROUND * radius)
    intruders = ndimage.binary_dilation(odd, iterations=2) & (distance > _INTRUDER_REACH * radius)
    return np.asarray(intruders & (intruders[around].mean() < _MOST_INTRUDED))


class _Edge:
    """The pixels that are `near` an insert's centre."""

    def __init__(self, mean: Grid, center: Point, radius: float, near: Array) -> None:
        distance = mean.distance(center)
        self._values, self._distance, self._radius = mean.pixels[near], distance[near], radius
        y, x = (at - c for at, c in zip(mean.place(*np.nonzero(near)), center, strict=True))
        self.sector = np.floor(np.arctan2(y, x) * _SECTORS / (2 * np.pi)) % _SECTORS
        self._background, contrast, around = _levels(self._values, self._distance, radius)
        self._contrast = contrast or 1.0
        plane = np.array([np.ones_like(y), y, x])[:, around]
        self.noise = _noise(self._values[around] - solved(plane, self._values[around]) @ plane)
        self._step = min(mean.pitch) / _BINS_PER_PIXEL
        self._bins = (self._distance / self._step).astype(int)
        self._grid = np.arange(self._bins.max() + 1) * self._step
        self.frequencies = np.linspace(0, _HIGHEST_FREQUENCY / min(mean.pitch), _FREQUENCIES)
        profile = self._profile(np.ones(len(y), bool))
        across = self._grid[1:] - self._step * (0.5 + np.clip(profile, 0, 1).sum())
        # Flat over the edge, so as not to sharpen it, and falling to zero where there is no edge.
        beyond = np.clip(np.abs(across) / (_FLAT_TAPER * radius) - 1, 0, 1)
        taper = np.cos(np.pi / 2 * beyond) ** 2
        self._waves = np.exp(2j * np.pi * np.outer(self.frequencies, across)) * taper

    def _profile(self, kept: Array) -> Floats:
        counts = np.bincount(bins := self._bins[kept])
        radii, values = (
            np.bincount(bins, quantity[kept])[counts > 0] / counts[counts > 0]
            for quantity in (self._distance, self._values)
        )
        return np.asarray(
            np.interp(self._grid, radii, (values - self._background) / self._contrast)
        )

    def transfer(self, kept: Array) -> Floats:
        spread = np.abs(self._waves @ np.diff(self._profile(kept)))
        # Binning and differencing each blur by one bin.
        return np.asarray(spread / (spread[0] or 1) / np.sinc(self.frequencies * self._step) ** 2)

    def contrast(self, kept: Array, blur: float) -> float:
        distance, values = self._distance[kept], self._values[kept]
        inside = distance < max(self._radius - blur, distance.min() * _NEAREST)
        return float(values[inside].mean() - values[distance > self._radius + blur].mean())
