"""The fit of a blurred disk on a sloping background. Lengths are in millimetres."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from dprime._support.arguments import Array, Floats, Point
from dprime.quality.coarse import Grid, robust_sd

_SECTORS = 8
_FEWEST_PIXELS = 24


@dataclass(frozen=True)
class Disk:
    """`blur` is the SD of the Gaussian that softens its edge."""

    center: Point
    radius: float
    blur: float
    contrast: float = math.nan

    @classmethod
    def guess(cls, center: Point, radius: float, pitch: Point) -> "Disk":
        return cls(center, radius, min(max(0.6, 0.6 * max(pitch)), 0.3 * radius))


class FitArea:
    """The pixels in which a disk is fitted, as `values` of (..., pixels)."""

    def __init__(self, grid: Grid, disk: Disk) -> None:
        reach = max(1.5 * disk.radius, disk.radius + 2.5 * max(grid.pitch))
        part = grid.around(disk.center, reach)
        rows, columns = np.nonzero(part.distance(disk.center) <= reach)
        self.values: Array = part.pixels[..., rows, columns]
        self.y, self.x = map(np.asarray, part.place(rows, columns))
        #: Whether the image holds the disk and enough of its surroundings.
        self.complete = len(rows) >= max(
            _FEWEST_PIXELS, 0.85 * math.pi * reach**2 / math.prod(grid.pitch)
        )

    def polar(self, disk: Disk) -> tuple[Floats, Floats]:
        y, x = self.y - disk.center[0], self.x - disk.center[1]
        return np.hypot(y, x), np.arctan2(y, x)

    def terms(self, disk: Disk) -> Floats:
        """The disk, a plane, and the disk's derivatives by its y, x, radius and log of blur."""
        y, x = self.y - disk.center[0], self.x - disk.center[1]
        distance = np.hypot(y, x) + 1e-9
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
    return np.linalg.solve(normal + np.diag(1e-10 * normal.diagonal() + 1e-200), right)


def fit(image: Grid, start: Disk) -> Disk | None:
    """By Gauss-Newton steps. None if they lead away from any disk near `start`."""
    disk, usual = start, Disk.guess(start.center, start.radius, image.pitch).blur
    for count in range(20):
        if count % 3 == 0 and not (window := FitArea(image, disk)).complete:
            return None
        terms = window.terms(disk)
        weights = solved(terms[:4], window.values)
        residuals, contrast = window.values - weights @ terms[:4], float(weights[0])
        if contrast == 0:
            return None
        terms[4:] *= contrast
        normal, gradient = terms @ terms.T, terms @ residuals
        # A faint disk says little of its blur, which is then held near a usual one.
        stiffness = 16 * float(residuals.var())
        normal[7, 7] += stiffness
        gradient[7] += stiffness * math.log(usual / disk.blur)
        step = _solution(normal, gradient)[4:]
        most = np.array([0.25 * disk.radius] * 3 + [0.5])
        down, across, wider, softer = np.clip(
            step * (1 if count < 8 else 0.5), -most, most
        ).tolist()
        disk = Disk(
            (disk.center[0] + down, disk.center[1] + across),
            disk.radius + wider,
            min(max(disk.blur * math.exp(softer), 0.2 * min(image.pitch)), disk.radius),
            contrast,
        )
        strayed = math.dist(disk.center, start.center) > max(start.radius, disk.radius)
        if strayed or not 0.4 < disk.radius / start.radius < 2.5:
            return None
        if max(abs(down), abs(across), abs(wider)) < 0.01 * min(image.pitch) and count > 2:
            break
    return disk


class Roundness:
    """How well an image bears out a fitted disk."""

    def __init__(self, image: Grid, disk: Disk) -> None:
        self._disk, self._window = disk, FitArea(image, disk)
        self._terms = self._window.terms(disk)
        weights = solved(self._terms[:4], self._window.values)
        self._residuals = self._window.values - weights @ self._terms[:4]
        self._distance, self._angle = self._window.polar(disk)

    @cached_property
    def noise(self) -> float:
        """The SD of a pixel, away from the edge if there is room."""
        clear = np.abs(self._distance - self._disk.radius) > 2 * self._disk.blur
        return float(robust_sd(self._residuals[clear] if clear.sum() > 16 else self._residuals))

    @cached_property
    def significance(self) -> float:
        """The contrast in standard errors, were the noise white."""
        spread = self._terms[0].std() * math.sqrt(self._terms.shape[1])
        return float(abs(self._disk.contrast) * spread / max(self.noise, 1e-300))

    def fault(self) -> str | None:
        """Why this is no rod."""
        disk = self._disk
        if not self._window.complete:
            return "it is too near the image's border"
        if disk.blur > 0.4 * disk.radius:
            return "it has no sharp edge"
        if self.significance < 7:
            return "it is lost in the noise"
        inside, around = (
            self._sector_means(side * (self._distance - disk.radius) > 0.5 * disk.blur)
            for side in (-1, 1)
        )
        contrasts = (inside - around) * math.copysign(1, disk.contrast)
        slack = 1.5 * abs(disk.contrast) * math.sqrt(_SECTORS) / self.significance
        if not np.nanmin(contrasts) > 0.5 * np.nanmedian(contrasts) - slack:
            return "its edge does not go all the way round"
        if np.nanstd(around) > 0.25 * abs(disk.contrast) + slack / 4:
            return "its surroundings are not uniform"
        return "it is not round" if self._is_misshapen() else None

    def _sector_means(self, chosen: Array) -> Floats:
        sector = ((self._angle[chosen] + np.pi) * _SECTORS / (2 * np.pi)).astype(int) % _SECTORS
        sums = np.bincount(sector, self._window.values[chosen], _SECTORS)
        counts = np.bincount(sector, minlength=_SECTORS)
        return np.asarray(sums / np.where(counts, counts, np.nan))

    def _is_misshapen(self) -> bool:
        """By the second to fourth harmonics of its edge, beyond what noise explains."""
        edge = self._disk.contrast * self._terms[6]
        waves = np.array([wave(k * self._angle) for k in (2, 3, 4) for wave in (np.sin, np.cos)])
        size = math.sqrt(float(np.sum(solved(edge * waves, self._residuals) ** 2)) / 2)
        of_noise = math.sqrt(6) * self.noise / float(np.linalg.norm(edge))
        return size > 0.04 * self._disk.radius + 2.5 * of_noise
