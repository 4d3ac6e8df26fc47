"""The fit of a blurred disk on a sloping background. Lengths are in millimetres."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from dprime._statistics.sums import robust_sd
from dprime._support.arguments import Array, Floats, Point
from dprime._support.shared import shared_property
from dprime.quality.coarse import Grid

# A CT edge's usual blur is this many mm or pixels, whichever is more, and a small disk's is less.
_USUAL_BLUR, _MOST_GUESSED_BLUR_RADII = 0.6, 0.3
# The fit's window reaches so many radii, and at least so many pixels past the edge.
_WINDOW_RADII, _WINDOW_MARGIN_PIXELS = 1.5, 2.5
_FEWEST_PIXELS = 24  # three for each term of the fit
_LEAST_IN_IMAGE = 0.85  # of the window; a border that cuts off more would bias the centre

# The rows of `FitArea.terms`. The first four are linear, and the rest move the disk.
LINEAR_TERMS, _BY_RADIUS, BY_BLUR = 4, 6, 7
_RIDGE, _TINY = 1e-10, 1e-200  # they keep a singular system solvable, and change no other
_OFF_CENTER_MM = 1e-9  # the pixel at the centre has no direction

# Later steps are halved, since a fit that has not settled by then is swinging.
_FEWEST_STEPS, _FULL_STEPS, _MOST_STEPS = 4, 8, 20
_STEPS_PER_WINDOW = 3  # a window that moved with every step would keep the fit from settling
_MOST_MOVE_RADII, _MOST_LOG_BLUR_STEP = 0.25, 0.5  # beyond them the derivatives do not hold
_SETTLED_PIXELS = 0.01
_LOG_BLUR_SD = 0.25  # about the usual blur
_LEAST_BLUR_PIXELS = 0.2  # a sharper edge could fall between the pixels
_LEAST_RESIZE, _MOST_RESIZE = 0.4, 2.5  # a fit that changes the radius more is of something else

_SECTORS = 8
_FEWEST_CLEAR_PIXELS = 17  # for a median deviation of their own
_MOST_BLUR_RADII = 0.4  # a softer edge leaves no flat core
_SHARP_MM = 0.7  # unless the rod is so narrow that any scanner's edge does
_LEAST_SIGNIFICANCE = 7  # high, since CT noise is not white, and many places are tried
# A sector may fall short by so many of its errors, and the surroundings vary by a share of that.
_SECTOR_ERRORS, _SLACK_AROUND = 1.5, 0.25
_MOST_UNEVEN = 0.25  # the SD of the surroundings' sectors, over the contrast
_HARMONICS = (2, 3, 4)  # an oval, a triangle and a square; the first is only a shift
_MOST_MISSHAPEN_RADII, _MISSHAPEN_ERRORS = 0.04, 2.5  # a square's edge has a tenth of a radius
_SQUARE_RADII, _DOUBT_ERRORS = 0.075, 1.5  # the least of a square's, and the margin to keep from it
_MOST_CORNERED, _CORNER_ERRORS = 0.7, 2  # a share of that, which noise must not explain


@dataclass(frozen=True)
class Disk:
    """`blur` is the SD of the Gaussian that softens its edge."""

    center: Point
    radius: float
    blur: float
    contrast: float = math.nan

    @classmethod
    def guess(cls, center: Point, radius: float, pitch: Point) -> "Disk":
        usual = _USUAL_BLUR * max(1, *pitch)
        return cls(center, radius, min(usual, _MOST_GUESSED_BLUR_RADII * radius))


class FitArea:
    """The pixels in which a disk is fitted, as `values` of (..., pixels)."""

    def __init__(self, grid: Grid, disk: Disk) -> None:
        reach = max(
            _WINDOW_RADII * disk.radius, disk.radius + _WINDOW_MARGIN_PIXELS * max(grid.pitch)
        )
        part = grid.around(disk.center, reach)
        rows, columns = np.nonzero(part.distance(disk.center) <= reach)
        self.values: Array = part.pixels[..., rows, columns]
        self.y, self.x = map(np.asarray, part.place(rows, columns))
        #: Whether the image holds the disk and enough of its surroundings.
        self.complete = len(rows) >= max(
            _FEWEST_PIXELS, _LEAST_IN_IMAGE * math.pi * reach**2 / math.prod(grid.pitch)
        )

    def polar(self, disk: Disk) -> tuple[Floats, Floats]:
        y, x = self.y - disk.center[0], self.x - disk.center[1]
        return np.hypot(y, x), np.arctan2(y, x)

    def terms(self, disk: Disk) -> Floats:
        """The disk, a plane, and the disk's derivatives by its y, x, radius and log of blur."""
        y, x = self.y - disk.center[0], self.x - disk.center[1]
        distance = np.hypot(y, x) + _OFF_CENTER_MM
        # Blur draws a curved edge inwards.
        depth = (disk.radius - disk.blur**2 / (2 * disk.radius) - distance) / disk.blur
        edge = np.exp(-(depth**2) / 2) / (math.sqrt(2 * math.pi) * disk.blur)
        by_blur = -edge * (depth * disk.blur + disk.blur**2 / disk.radius)
        plane = np.ones_like(y), y / disk.radius, x / disk.radius
        return np.array(
            [ndtr(depth), *plane, edge * y / distance, edge * x / distance, edge, by_blur]
        )


def solved(terms: Floats, values: Array) -> Floats:
    """The least-squares weights of the terms, for `values` of (..., pixels)."""
    return _solution(terms @ terms.T, terms @ values.T).T


def _solution(normal: Floats, right: Floats) -> Floats:
    """A term that vanishes, as an edge between the pixels can, gets no weight."""
    return np.linalg.solve(normal + np.diag(_RIDGE * normal.diagonal() + _TINY), right)


def fit(image: Grid, start: Disk) -> Disk | None:
    """By Gauss-Newton steps. None if they lead away from any disk near `start`."""
    disk, usual = start, Disk.guess(start.center, start.radius, image.pitch).blur
    for count in range(_MOST_STEPS):
        if count % _STEPS_PER_WINDOW == 0 and not (window := FitArea(image, disk)).complete:
            return None
        terms = window.terms(disk)
        weights = solved(terms[:LINEAR_TERMS], window.values)
        residuals, contrast = window.values - weights @ terms[:LINEAR_TERMS], float(weights[0])
        if contrast == 0:
            return None
        terms[LINEAR_TERMS:] *= contrast
        normal, gradient = terms @ terms.T, terms @ residuals
        # A faint disk says little of its blur, which is then held near a usual one.
        stiffness = float(residuals.var()) / _LOG_BLUR_SD**2
        normal[BY_BLUR, BY_BLUR] += stiffness
        gradient[BY_BLUR] += stiffness * math.log(usual / disk.blur)
        step = _solution(normal, gradient)[LINEAR_TERMS:]
        most = np.array([_MOST_MOVE_RADII * disk.radius] * 3 + [_MOST_LOG_BLUR_STEP])
        if count >= _FULL_STEPS:
            step /= 2
        down, across, wider, softer = np.clip(step, -most, most).tolist()
        blur = max(disk.blur * math.exp(softer), _LEAST_BLUR_PIXELS * min(image.pitch))
        disk = Disk(
            (disk.center[0] + down, disk.center[1] + across),
            disk.radius + wider,
            min(blur, disk.radius),
            contrast,
        )
        strayed = math.dist(disk.center, start.center) > max(start.radius, disk.radius)
        if strayed or not _LEAST_RESIZE < disk.radius / start.radius < _MOST_RESIZE:
            return None
        settled = max(abs(down), abs(across), abs(wider)) < _SETTLED_PIXELS * min(image.pitch)
        if settled and count + 1 >= _FEWEST_STEPS:
            break
    return disk


class Roundness:
    """How well an image bears out a fitted disk."""

    def __init__(self, image: Grid, disk: Disk) -> None:
        self._disk, self._window = disk, FitArea(image, disk)
        self._terms = self._window.terms(disk)
        weights = solved(self._terms[:LINEAR_TERMS], self._window.values)
        self._residuals = self._window.values - weights @ self._terms[:LINEAR_TERMS]
        self._distance, self._angle = self._window.polar(disk)

    @shared_property
    def noise(self) -> float:
        """The SD of a pixel, away from the edge if there is room."""
        clear = np.abs(self._distance - self._disk.radius) > 2 * self._disk.blur
        enough = clear.sum() >= _FEWEST_CLEAR_PIXELS
        return float(robust_sd(self._residuals[clear] if enough else self._residuals))

    @shared_property
    def significance(self) -> float:
        """The contrast in standard errors, were the noise white."""
        spread = self._terms[0].std() * math.sqrt(self._terms.shape[1])
        return float(abs(self._disk.contrast) * spread / max(self.noise, _TINY))

    def fault(self) -> str | None:
        """Why this is no rod."""
        disk = self._disk
        if not self._window.complete:
            return "it is too near the image's border"
        if disk.blur > np.clip(_SHARP_MM, _MOST_BLUR_RADII * disk.radius, disk.radius / 2):
            return "it has no sharp edge"
        if self.significance < _LEAST_SIGNIFICANCE:
            return "it is lost in the noise"
        inside, around = (
            self._sector_means(side * (self._distance - disk.radius) > disk.blur / 2)
            for side in (-1, 1)
        )
        contrasts = (inside - around) * math.copysign(1, disk.contrast)
        contrasts = contrasts[~np.isnan(contrasts)]  # a small disk can have no pixel in a sector
        slack = _SECTOR_ERRORS * abs(disk.contrast) * math.sqrt(_SECTORS) / self.significance
        if not (len(contrasts) and contrasts.min() > np.median(contrasts) / 2 - slack):
            return "its edge does not go all the way round"
        if np.nanstd(around) > _MOST_UNEVEN * abs(disk.contrast) + _SLACK_AROUND * slack:
            return "its surroundings are not uniform"
        return "it is not round" if self._is_misshapen() else None

    def _sector_means(self, chosen: Array) -> Floats:
        sector = ((self._angle[chosen] + np.pi) * _SECTORS / (2 * np.pi)).astype(int) % _SECTORS
        sums = np.bincount(sector, self._window.values[chosen], _SECTORS)
        counts = np.bincount(sector, minlength=_SECTORS)
        return np.asarray(sums / np.where(counts, counts, np.nan))

    def rules_out_a_square(self) -> bool:
        """Bars that are too fine to resolve make one."""
        sizes, of_noise = self._harmonics
        return math.hypot(*sizes) + _DOUBT_ERRORS * of_noise < self._of_a_square()

    def _is_misshapen(self) -> bool:
        """Beyond what noise explains. Corners alone show sooner than all the harmonics together."""
        sizes, of_noise = self._harmonics
        most = _MOST_MISSHAPEN_RADII * self._disk.radius + _MISSHAPEN_ERRORS * of_noise
        cornered = sizes[-1] > max(self._of_a_square() * _MOST_CORNERED, _CORNER_ERRORS * of_noise)
        return bool(cornered or math.hypot(*sizes) > most)

    def _of_a_square(self) -> float:
        """Its last harmonic, under this blur."""
        turns = _HARMONICS[-1] * self._disk.blur / self._disk.radius
        return _SQUARE_RADII * self._disk.radius * math.exp(-(turns**2) / 2)

    @shared_property
    def _harmonics(self) -> tuple[Floats, float]:
        """How far each takes the edge from a circle, and how far white noise would in all."""
        edge = self._disk.contrast * self._terms[_BY_RADIUS]
        waves = np.array([wave(k * self._angle) for k in _HARMONICS for wave in (np.sin, np.cos)])
        sizes = np.sqrt((solved(edge * waves, self._residuals).reshape(-1, 2) ** 2).mean(axis=1))
        return sizes, math.sqrt(len(waves)) * self.noise / float(np.linalg.norm(edge))
